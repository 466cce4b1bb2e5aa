#include "cli/records/process.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "os/files.h"

#define PROC_PATH_LIMIT 320
#define VALUE_LIMIT 64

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

long process_status_number(pid_t pid, const char *key) {
    char value[VALUE_LIMIT];
    return process_status(pid, key, value, sizeof value) ? strtol(value, NULL, 10) : 0;
}

// A process whose first thread has ended shows as a zombie while the others work on.
bool process_is_alive(pid_t pid) {
    char state[VALUE_LIMIT];
    return process_status(pid, "State", state, sizeof state) &&
           (strchr("ZX", state[0]) == NULL || process_status_number(pid, "Threads") > 1);
}

LibraryPresence process_maps_library(pid_t pid) {
    char path[PROC_PATH_LIMIT];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    if (maps == NULL) {
        return LIBRARY_UNKNOWN;
    }
    bool is_loaded = false;
    for (char line[PATH_MAX]; !is_loaded && fgets(line, sizeof line, maps) != NULL;) {
        is_loaded = strstr(line, "/libpuddle") != NULL;
    }
    fclose(maps);
    return is_loaded ? LIBRARY_LOADED : LIBRARY_ABSENT;
}

static bool differs_in(pid_t pid, const char *link) {
    char paths[2][PROC_PATH_LIMIT];
    struct stat theirs;
    struct stat ours;
    snprintf(paths[0], sizeof paths[0], "/proc/%d/%s", pid, link);
    snprintf(paths[1], sizeof paths[1], "/proc/self/%s", link);
    return stat(paths[0], &theirs) == 0 && stat(paths[1], &ours) == 0 &&
           (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

bool process_has_other_root(pid_t pid) {
    return differs_in(pid, "root") || differs_in(pid, "ns/mnt");
}

bool process_descends_from(pid_t pid, pid_t ancestor) {
    while (pid > 0 && pid != ancestor) {
        pid = (pid_t)process_status_number(pid, "PPid");
    }
    return pid == ancestor;
}

// PIDFD_GET_INFO, from Linux 6.15 and so missing from older headers.
typedef struct {
    uint64_t mask;
    uint32_t other_facts[13];
    int32_t status;
} PidInfo;

#define PID_INFO_REQUEST _IOWR(0xFF, 11, PidInfo)
#define PID_INFO_STATUS 8

// /proc has the status until the parent takes it, and the descriptor from then on.
int process_fatal_signal(pid_t pid, int descriptor) {
    char path[PROC_PATH_LIMIT];
    char line[2048];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    PidInfo info = {.mask = PID_INFO_STATUS};
    if (file_read_start(path, line, sizeof line) && strstr(line, ") Z ") != NULL) {
        info.status = (int)strtol(strrchr(line, ' '), NULL, 10);
    } else if (ioctl(descriptor, PID_INFO_REQUEST, &info) != 0) {
        return 0;
    }
    return WIFSIGNALED(info.status) ? WTERMSIG(info.status) : 0;
}
