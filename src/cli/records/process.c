#include "cli/records/process.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/basics/files.h"
#include "cli/basics/messages.h"

#define PROC_PATH_LIMIT 320
#define VALUE_LIMIT 64

#define RECENT_PIDS 256
#define NEWBORN_WAIT_MILLISECONDS 500

bool process_status(pid_t pid, const char *key, char *value, size_t size) {
    char path[PROC_PATH_LIMIT];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    size_t length = strlen(key);
    bool found = false;
    while (file != NULL && !found && getline(&line, &capacity, file) > 0) {
        found = strncmp(line, key, length) == 0 && line[length] == ':';
    }
    if (found) {
        const char *start = line + length + 1 + strspn(line + length + 1, " \t");
        snprintf(value, size, "%.*s", (int)strcspn(start, "\n"), start);
    }
    free(line);
    if (file != NULL) {
        fclose(file);
    }
    return found;
}

static long status_number(pid_t pid, const char *key) {
    char value[VALUE_LIMIT];
    return process_status(pid, key, value, sizeof value) ? strtol(value, NULL, 10) : 0;
}

// A process whose first thread has ended shows as a zombie while the others work on.
bool process_is_alive(pid_t pid) {
    char state[VALUE_LIMIT];
    return process_status(pid, "State", state, sizeof state) &&
           (strchr("ZX", state[0]) == NULL || status_number(pid, "Threads") > 1);
}

// Sets `*is_blank` if the thread has no mappings, as when it has ended.
static const char *find_ledger_mapping(Arena *arena, const char *maps_path, bool *is_blank) {
    FILE *maps = fopen(maps_path, "re");
    if (maps == NULL) {
        return NULL;
    }
    const char *found = NULL;
    char *line = NULL;
    size_t capacity = 0;
    while (found == NULL && getline(&line, &capacity, maps) > 0) {
        *is_blank = false;
        const char *path = strchr(line, '/');
        const char *suffix = path != NULL ? strstr(strrchr(path, '/'), ".ledger") : NULL;
        if (suffix != NULL && strncmp(strchrnul(line, ' '), " rw-s ", strlen(" rw-s ")) == 0) {
            found = path_format(arena, "%.*s.ledger", (int)(suffix - path), path);
        }
    }
    free(line);
    fclose(maps);
    errno = 0;
    return found;
}

const char *process_ledger_path(Arena *arena, pid_t pid) {
    const char *folder = path_format(arena, "/proc/%d/task", pid);
    DIR *threads = opendir(folder);
    if (threads == NULL) {
        return NULL;
    }
    const char *found = NULL;
    bool is_blank = true;
    int error = 0;
    for (struct dirent *thread; is_blank && (thread = readdir(threads)) != NULL;) {
        if (thread->d_name[0] != '.') {
            const char *maps = path_format(arena, "%s/%s/maps", folder, thread->d_name);
            found = find_ledger_mapping(arena, maps, &is_blank);
            error = errno;
        }
    }
    closedir(threads);
    struct stat status;
    if (found != NULL && stat(found, &status) != 0 && errno == ENOENT) {
        const char *contained = path_format(arena, "/proc/%d/root%s", pid, found);
        found = stat(contained, &status) == 0 ? contained : found;
    }
    errno = error;
    return found;
}

bool process_keeps_ledger(pid_t pid, const char *path) {
    Arena arena = {0};
    const char *kept = process_ledger_path(&arena, pid);
    // A program that forbids tracing hides its mappings even from its owner.
    struct stat status;
    bool keeps = kept != NULL
                     ? strcmp(basename(kept), basename(path)) == 0
                     : errno == EACCES && process_is_alive(pid) && stat(path, &status) == 0 &&
                           status_number(pid, "Uid") == (long)status.st_uid;
    arena_release(&arena);
    return keeps;
}

static bool has_variable(Arena *arena, pid_t pid, const char *variable) {
    FILE *file = fopen(path_format(arena, "/proc/%d/environ", pid), "re");
    char *entry = NULL;
    size_t capacity = 0;
    bool found = false;
    while (file != NULL && !found && getdelim(&entry, &capacity, '\0', file) > 0) {
        found = strcmp(entry, variable) == 0;
    }
    free(entry);
    if (file != NULL) {
        fclose(file);
    }
    return found;
}

static bool is_newborn(Arena *arena, pid_t pid, const char *variable) {
    if (!has_variable(arena, pid, variable) || status_number(pid, "Tgid") != pid) {
        return false;
    }
    const char *ledger = process_ledger_path(arena, pid);
    return ledger == NULL || strtol(basename(ledger), NULL, 10) != pid;
}

static pid_t latest_pid(void) {
    char line[VALUE_LIMIT] = "";
    FILE *file = fopen("/proc/loadavg", "re");
    const char *last = file != NULL && fgets(line, sizeof line, file) ? strrchr(line, ' ') : NULL;
    if (file != NULL) {
        fclose(file);
    }
    return last != NULL ? (pid_t)strtol(last, NULL, 10) : 0;
}

// The latest pid is read anew after a wait, since a daemon may fork twice.
void process_await_newborns(const char *variable) {
    Arena arena = {0};
    int patience = NEWBORN_WAIT_MILLISECONDS;
    pid_t latest = latest_pid();
    for (pid_t pid = latest > RECENT_PIDS ? latest - RECENT_PIDS : 1; pid <= latest; pid++) {
        for (; patience > 0 && is_newborn(&arena, pid, variable); patience--) {
            usleep(1000);
            latest = latest_pid();
        }
    }
    arena_release(&arena);
}

static bool is_named(pid_t pid, const char *name) {
    char actual[VALUE_LIMIT];
    return process_status(pid, "Name", actual, sizeof actual) && strcmp(actual, name) == 0;
}

pid_t process_behind_run(pid_t pid) {
    DIR *processes = is_named(pid, "puddle") ? opendir("/proc") : NULL;
    if (processes == NULL) {
        return pid;
    }
    pid_t found = pid;
    for (struct dirent *entry; found == pid && (entry = readdir(processes)) != NULL;) {
        pid_t other = (pid_t)strtol(entry->d_name, NULL, 10);
        if (status_number(other, "PPid") == pid && !is_named(other, WITNESS_NAME)) {
            found = other;
        }
    }
    closedir(processes);
    return found;
}
