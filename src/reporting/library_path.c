#include "reporting/library_path.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/compiler.h"
#include "os/files.h"
#include "os/system_call.h"
#include "trace/module.h"

const char *library_path(void) {
    static char path[PATH_MAX];
    if (path[0] == '\0') {
        module_path(module_of_puddle(), path, sizeof path);
    }
    return path;
}

// The library may have been preloaded through a link.
static bool find_library_directory(char directory[PATH_MAX]) {
    char link[32];
    int descriptor = file_open(library_path(), O_PATH);
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    if (!file_read_link(link, directory, PATH_MAX)) {
        file_join_path(directory, PATH_MAX, "", library_path());
    }
    file_close(descriptor);
    char *slash = strrchr(directory, '/');
    if (slash != NULL) {
        slash[1] = '\0';
    }
    return slash != NULL;
}

// The command runs with the program's rights, so it must be no easier to replace than the library.
static bool is_trusted(const char *command) {
    struct stat library = {0};
    struct stat status = {0};
    return SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, library_path(), &library, 0) == 0 &&
           SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, command, &status, 0) == 0 &&
           S_ISREG(status.st_mode) && (status.st_uid == library.st_uid || status.st_uid == 0);
}

const char *command_path(void) {
    static const char *const places[] = {"puddle", "../bin/puddle"}; // built, installed
    static char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (find_library_directory(path) && file_join_path(path, sizeof path, path, places[i]) &&
            is_trusted(path)) {
            return path;
        }
    }
    return NULL;
}
