#include "os/process.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "base/parse.h"
#include "base/vocabulary.h"
#include "os/arch.h"
#include "os/files.h"
#include "os/libc.h"
#include "os/pages.h"
#include "os/system_call.h"

#define DEFAULT_MAPPING_LIMIT 65530

void process_thread_name(int pid, int thread, char *name, size_t capacity) {
    name[0] = '\0';
    if (pid == 0 && thread == process_thread_id()) {
        char own[16] = "";
        SYSTEM_CALL(SYS_prctl, PR_GET_NAME, own);
        snprintf(name, capacity, "%s", own);
        return;
    }
    char path[sizeof "/proc/-2147483648/task/-2147483648/comm"];
    snprintf(path, sizeof path, "/proc/%d/task/%d/comm", pid != 0 ? pid : process_id(), thread);
    if (file_read_start(path, name, capacity)) {
        name[strcspn(name, "\n")] = '\0';
    }
}

bool process_is_single_threaded(void) {
    return libc_is_single_threaded();
}

static int ask_id(long number) {
    long id = SYSTEM_CALL(number);
    return id > 0 ? (int)id : 0;
}

int process_id(void) {
    return ask_id(SYS_getpid);
}

int process_parent_id(void) {
    return ask_id(SYS_getppid);
}

int process_thread_id(void) {
    return ask_id(SYS_gettid);
}

static int own_id;

void process_note_own_id(void) {
    own_id = process_id();
}

int process_own_id(void) {
    return own_id;
}

bool process_owns_memory(void) {
    int pid = process_id();
    return pid == own_id || pid == 0;
}

bool process_thread_exists(int pid, int thread) {
    return SYSTEM_CALL(SYS_tgkill, pid, thread, 0) != -ESRCH;
}

bool process_is_busy(int pid) {
    char path[sizeof "/proc/-2147483648/stat"];
    char text[128];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const char *name_end = file_read_start(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    return name_end != NULL && name_end[1] != '\0' && (name_end[2] == 'R' || name_end[2] == 'D');
}

char **process_arguments(void) {
    return libc_initial_arguments();
}

const char *process_variable(const char *name) {
    size_t length = strlen(name);
    char **entry = environ;
    if (entry == NULL) {
        entry = libc_initial_environment();
    }
    for (; *entry != NULL; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return *entry + length + 1;
        }
    }
    return NULL;
}

uintptr_t process_stack_base(void) {
    return libc_initial_stack();
}

uint64_t process_resident_size(void) {
    char text[64];
    if (!file_read_start("/proc/thread-self/statm", text, sizeof text)) {
        return UNMEASURED;
    }
    const char *cursor = text;
    parse_field(&cursor, 10);
    return parse_field(&cursor, 10) * page_size();
}

uint64_t process_mapping_limit(void) {
    char text[32];
    const char *cursor = text;
    return file_read_start("/proc/sys/vm/max_map_count", text, sizeof text)
               ? parse_field(&cursor, 10)
               : DEFAULT_MAPPING_LIMIT;
}
