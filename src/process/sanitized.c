#include "process/sanitized.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/preload_list.h"
#include "os/arena.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system_call.h"
#include "process/bindings.h"
#include "process/launching.h"
#include "process/life.h"
#include "reporting/announce.h"
#include "reporting/identity.h"
#include "reporting/run.h"
#include "snapshot/vocabulary_names.h"
#include "trace/exports.h"

#define OWN_FILE "/proc/self/exe"

static bool is_sanitized;

// GCC's static runtimes export only the names that they take over from libc.
static bool has_runtime(const struct link_map *map) {
    return exports_address(map, "__interceptor_malloc") != NULL ||
           (module_is_program(map) && exports_address(map, "malloc") != NULL &&
            exports_address(map, "pthread_create") != NULL &&
            exports_address(map, "pthread_join") != NULL);
}

// Takes Puddle out of a list of libraries, in place. False if it is not there.
static bool remove_puddle(char *list) {
    const char *name = path_base_name(module_of_puddle()->l_name);
    bool was_there = false;
    for (PreloadItem item = {}; preload_list_find(list, name, &item); item.end = item.start) {
        const char *rest = list + item.end + strspn(list + item.end, PRELOAD_SEPARATORS);
        memmove(list + item.start, rest, strlen(rest) + 1);
        was_there = true;
    }
    return was_there;
}

// NULL if Puddle was not named there. A variable that is left empty goes altogether.
static char **environment_without_puddle(Arena *arena) {
    char **old = process_arguments();
    while (*old++ != NULL) {
    }
    size_t count = 0;
    while (old[count] != NULL) {
        count++;
    }
    char **fresh = (char **)arena_take(arena, count + 1, sizeof *fresh);
    bool was_there = false;
    for (char **next = fresh; fresh != NULL && *old != NULL; old++) {
        bool is_preload = strncmp(*old, PRELOAD_ENTRY, strlen(PRELOAD_ENTRY)) == 0;
        was_there |= is_preload && remove_puddle(*old + strlen(PRELOAD_ENTRY));
        if (!is_preload || (*old)[strlen(PRELOAD_ENTRY)] != '\0') {
            *next++ = *old;
        }
    }
    return was_there ? fresh : NULL;
}

// When the loader was run as a command, it has taken its own words out of the arguments.
static char **whole_command(Arena *arena) {
    int file = getauxval(AT_BASE) == 0 ? file_open("/proc/self/cmdline", O_RDONLY) : -1;
    size_t size = 0;
    char *text = file >= 0 ? file_read_all(file, arena, &size) : NULL;
    file_close(file);
    char **words = text != NULL ? (char **)arena_take(arena, size + 1, sizeof *words) : NULL;
    for (size_t offset = 0, count = 0; words != NULL && offset < size; count++) {
        words[count] = text + offset;
        offset += strlen(text + offset) + 1;
    }
    return words != NULL ? words : process_arguments();
}

// The path that exec was given keeps the process's name. But it may be that of a script, or of a
// descriptor that is closed by now.
static const char *program_path(void) {
    const char *given = (const char *)getauxval(AT_EXECFN);
    struct stat own = {};
    struct stat named = {};
    if (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, OWN_FILE, &own, 0) != 0) {
        return given;
    }
    SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, given, &named, 0);
    return own.st_dev == named.st_dev && own.st_ino == named.st_ino ? given : OWN_FILE;
}

static int execute(const Launch *launch) {
    errno = (int)-SYSTEM_CALL(SYS_execve, launch->path, launch->arguments, launch->environment);
    return -1;
}

static void restart(const Launch *launch) {
    // A stand-in answers only for other programs, so the sanitized one must be announced as such.
    if (life_start() && launching_needs_stand_in(run.is_first) && !run.is_silent) {
        life_expect_others();
        announce_program(process_id(), clock_since_1970(), identity_program(), SANITIZER_OBSTACLE);
    }
    launching_replace_image(launch, execute, run.is_first);
}

void sanitizer_restart_program(void) {
    const struct link_map *libc = NULL;
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        is_sanitized = is_sanitized || has_runtime(map);
        libc = exports_address(map, "gnu_get_libc_version") != NULL ? map : libc;
    }
    if (!is_sanitized || libc == NULL) {
        return;
    }
    bindings_tie_puddle_to(libc);
    Arena arena = {};
    Launch launch = {.path = program_path(),
                     .arguments = whole_command(&arena),
                     .environment = environment_without_puddle(&arena)};
    if (launch.environment != NULL) {
        restart(&launch);
    }
    arena_release(&arena);
}

bool sanitizer_is_present(void) {
    return is_sanitized;
}
