#include "reporting/run_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "options/active.h"
#include "os/files.h"
#include "os/system_call.h"
#include "reporting/run.h"

typedef struct {
    char text[64];
} Path;

static KeptFile kept_events;
static bool are_created;

// The place must not depend on a descendant's environment, nor be the program's own folder.
static Path path_of(RunFileKind kind) {
    Path path;
    int length =
        snprintf(path.text, sizeof path.text, "%s/puddle-run.%" PRIx64,
                 strcmp(run.ticket.directory, "/tmp") != 0 ? "/tmp" : "/dev/shm", run.ticket.name);
    if (kind != RUN_FILE_KINDS) {
        snprintf(path.text + length, sizeof path.text - (size_t)length, "/%" PRIx64 ".%d",
                 run.ticket.secret, (int)kind);
    }
    return path;
}

static Path folder_path(void) {
    return path_of(RUN_FILE_KINDS);
}

static bool is_needed(RunFileKind kind) {
    return !run_has(RUN_HAS_COLLECTOR) &&
           (kind == RUN_FILE_EVENTS ||
            (active_options.log[0] == '\0' && active_options.output[0] == '\0'));
}

void run_files_create(void) {
    if (!run.is_first || LOAD_RELAXED(are_created) || run_has(RUN_HAS_COLLECTOR)) {
        return;
    }
    bool is_new = SYSTEM_CALL(SYS_mkdirat, AT_FDCWD, folder_path().text, 0700) == 0 &&
                  SYSTEM_CALL(SYS_fchmodat, AT_FDCWD, folder_path().text, 0711) == 0;
    for (RunFileKind kind = 0; is_new && kind < RUN_FILE_KINDS; kind++) {
        int file =
            is_needed(kind) ? file_open(path_of(kind).text, O_WRONLY | O_CREAT | O_EXCL) : -1;
        SYSTEM_CALL(SYS_fchmod, file, 0666);
        file_close(file);
    }
    STORE_RELAXED(are_created, true);
}

// Once the folder has gone, anybody can make another of that name.
int run_file_open(RunFileKind kind) {
    int held = kind == RUN_FILE_EVENTS ? kept_file_descriptor(&kept_events) : -1;
    if (held >= 0 || !is_needed(kind)) {
        return held;
    }
    int file = file_open(path_of(kind).text, O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (file >= 0 && file_status(file, &status) && status.st_uid != run.ticket.owner &&
        status.st_uid != SYSTEM_CALL(SYS_geteuid)) {
        file_close(file);
        return -EPERM;
    }
    return file;
}

void run_file_close(int file) {
    if (kept_events.descriptor == 0 || file != kept_events.descriptor) {
        file_close(file);
    }
}

static int lock_events(int kind) {
    int file = file_open(path_of(RUN_FILE_EVENTS).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    long result = SYSTEM_CALL(SYS_flock, file, kind | LOCK_NB);
    if (result != 0) {
        file_close(file);
    }
    return result != 0 ? (int)result : file;
}

int run_files_hold_back_verdict(void) {
    return lock_events(LOCK_SH);
}

bool run_files_is_verdict_held_back(void) {
    int file = lock_events(LOCK_EX);
    file_close(file);
    return file == -EWOULDBLOCK;
}

void run_files_keep(void) {
    int file = run_has(RUN_HAS_GATE) ? run_file_open(RUN_FILE_EVENTS) : -1;
    if (file >= 0) {
        kept_file_hold(&kept_events, file);
        run_file_close(file);
    }
}

void run_file_remove(RunFileKind kind) {
    file_remove(path_of(kind).text);
}

void run_files_remove(void) {
    if (!run_files_may_exist()) {
        return;
    }
    for (RunFileKind kind = 0; kind < RUN_FILE_KINDS; kind++) {
        run_file_remove(kind);
    }
    SYSTEM_CALL(SYS_unlinkat, AT_FDCWD, folder_path().text, AT_REMOVEDIR);
    are_created = false;
}

bool run_files_may_exist(void) {
    return run.is_first && !run_has(RUN_HAS_COLLECTOR) && (are_created || !run.is_first_image);
}
