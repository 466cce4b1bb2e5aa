#include "cli/launch/preload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/preload_list.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"

#define LIBRARY_NAME "libpuddle.so"

const char *preload_find_library(Arena *arena) {
    char folder[PATH_MAX];
    if (realpath("/proc/self/exe", folder) == NULL) {
        die("cannot tell where this command is: /proc/self/exe: %m");
    }
    *strrchr(folder, '/') = '\0';
    char *library = must(arena_take(arena, PATH_MAX, 1));
    if (!realpath(path_format(arena, "%s/" LIBRARY_NAME, folder), library) &&
        !realpath(path_format(arena, "%s/../lib/" LIBRARY_NAME, folder), library)) {
        die("cannot find " LIBRARY_NAME " in %s or %s/../lib", folder, folder);
    }
    return library;
}

// LD_PRELOAD has no quoting, and the loader expands $LIB and the like.
static bool is_plain(const char *path) {
    return strpbrk(path, PRELOAD_SEPARATORS "$") == NULL;
}

// The link outlives the run, since a daemon may start programs for as long as it lives.
static const char *link_plainly(Arena *arena, const char *library, const char *folder) {
    char *home =
        path_format(arena, "%s/puddle-library.XXXXXX", is_plain(folder) ? folder : P_tmpdir);
    if (mkdtemp(home) == NULL || chmod(home, S_IRWXU | S_IXGRP | S_IXOTH) != 0) {
        die("cannot make %s: %m", home);
    }
    const char *link = path_format(arena, "%s/" LIBRARY_NAME, home);
    char command[PATH_MAX];
    if (symlink(library, link) != 0 || realpath("/proc/self/exe", command) == NULL ||
        symlink(command, path_format(arena, "%s/puddle", home)) != 0) {
        die("cannot link to the library from %s: %m", home);
    }
    return link;
}

void preload_add_library(Arena *arena, const char *library, const char *folder) {
    const char *list = is_plain(library) ? library : link_plainly(arena, library, folder);
    const char *others = getenv(PRELOAD_VARIABLE);
    for (PreloadItem item = {}; others != NULL && preload_list_next(others, &item);) {
        if (!preload_item_is_named(others, item, LIBRARY_NAME)) {
            list = path_format(arena, "%s:%.*s", list, (int)(item.end - item.start),
                               others + item.start);
        }
    }
    setenv(PRELOAD_VARIABLE, list, true);
}
