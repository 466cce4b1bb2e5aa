#include "cli/records/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/records/live.h"
#include "options/span.h"
#include "os/files.h"
#include "snapshot/run_protocol.h"

// No process starts this soon after 1970, so a user's "1.20270102.snapshot" is not taken for a
// run's.
#define EARLIEST_START (1000000 * SECOND)

RunFile run_file_parse(const char *path) {
    Span name = span_of(basename(path));
    uint64_t pid;
    RunFile file = {.kind = RUN_FILE_OTHER};
    if (!span_take_number(&name, 10, &pid) || pid > INT_MAX || !span_take(&name, ".") ||
        !span_take_number(&name, 10, &file.started_at) || file.started_at < EARLIEST_START ||
        !span_take(&name, ".")) {
        return file;
    }
    file.pid = (pid_t)pid;
    if (span_is(name, "snapshot")) {
        file.kind = RUN_FILE_SNAPSHOT;
    } else if (span_is(name, "ledger")) {
        file.kind = RUN_FILE_LEDGER;
    }
    return file;
}

const char *run_file_sibling(Arena *arena, const char *path, const char *suffix) {
    return path_format(arena, "%.*s.%s", (int)(strrchr(path, '.') - path), path, suffix);
}

bool run_file_is_in_use(const char *path) {
    int file = file_open_regular(path);
    bool is_in_use = file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    file_close(file);
    return is_in_use;
}

const char **run_folder_list(Arena *arena, const char *folder) {
    DIR *entries = opendir(folder);
    if (entries == NULL) {
        return NULL;
    }
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    const char **paths = NULL;
    size_t capacity = 0;
    for (size_t count = 0;; count++) {
        paths = must(arena_grow(arena, (void *)paths, &capacity, count + 1, sizeof *paths));
        struct dirent *entry = readdir(entries);
        if (entry == NULL) {
            break;
        }
        paths[count] = path_format(arena, "%s%s%s", folder, separator, entry->d_name);
    }
    closedir(entries);
    return paths;
}

// A run's folder is kept out of the current one, where the program's `ls` would show it.
static const char *make_temporary(Arena *arena, const char *program) {
    const char *parent = getenv("TMPDIR");
    parent = parent != NULL && parent[0] != '\0' ? parent : P_tmpdir;
    char name[PROGRAM_NAME_LIMIT];
    run_copy_safe_name(name, basename(program), strlen(basename(program)));
    char *path = path_format(arena, "%s/puddle.%s.XXXXXX", parent, name);
    if (mkdtemp(path) == NULL) {
        die("cannot make a folder in %s: %m; name another with --output", parent);
    }
    return path;
}

static void make_with_parents(Arena *arena, const char *wanted) {
    char *path = path_format(arena, "%s", wanted);
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST) {
        die("cannot make the folder %s: %m", wanted);
    }
}

[[noreturn]] static void refuse_folder(const char *folder, pid_t pid) {
    die("process %d of an earlier run still records into %s; end it or name another folder", pid,
        folder);
}

void run_folder_empty(Arena *arena, const char *folder) {
    const char **paths = run_folder_list(arena, folder);
    if (paths == NULL) {
        die("cannot read %s: %m", folder);
    }
    for (const char **path = paths; *path != NULL; path++) {
        RunFile file = run_file_parse(*path);
        if (file.kind == RUN_FILE_LEDGER && run_file_is_in_use(*path)) {
            refuse_folder(folder, file.pid);
        }
    }
    for (const char **path = paths; *path != NULL; path++) {
        bool is_ours = run_file_parse(*path).kind != RUN_FILE_OTHER ||
                       strcmp(basename(*path), RUN_LOG_NAME) == 0 ||
                       strcmp(basename(*path), RUN_SOCKET_NAME) == 0;
        if (is_ours && unlink(*path) != 0) {
            die("cannot remove %s, which an earlier run left: %m", *path);
        }
    }
}

const char *run_folder_claim(Arena *arena, const char *wanted, const char *program, int *claim) {
    if (wanted[0] == '\0') {
        wanted = make_temporary(arena, program);
    }
    make_with_parents(arena, wanted);
    char *folder = must(arena_take(arena, PATH_MAX, 1));
    int lock = open(wanted, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || realpath(wanted, folder) == NULL || access(folder, W_OK | X_OK) != 0) {
        die("cannot record into %s: %m", wanted);
    }
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        Recording running = {.arena = arena};
        live_add_running(&running, folder);
        if (running.count != 0) {
            refuse_folder(folder, (pid_t)running.processes[0]->process.pid);
        }
        die("another run is recording into %s", folder);
    }
    run_folder_empty(arena, folder);
    *claim = lock;
    return folder;
}

void run_folder_remove(Arena *arena, const char *folder) {
    for (const char **path = run_folder_list(arena, folder); path != NULL && *path != NULL;
         path++) {
        unlink(*path);
    }
    rmdir(folder);
}
