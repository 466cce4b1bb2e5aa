// Tells from a program's file, before it runs, whether it will load a preloaded library.
#pragma once

#include <limits.h>
#include <stddef.h>

typedef enum {
    FIND_BY_PATH,
    FIND_BY_NAME,     // as execvp does
    FIND_THROUGH_ENV, // and a script's `#!/usr/bin/env NAME` is followed as well
} Lookup;

typedef struct {
    int error;            // why exec is bound to fail, as an errno value; 0 if it may work
    const char *obstacle; // why it will not load Puddle, as "is statically linked"; or NULL
    bool rejects_preload; // its loader would complain about the library
    bool is_interpreted;  // `path` is a script's interpreter, and `obstacle` is about that
    bool is_behind_env;   // which env is to find and run
    char path[PATH_MAX];
} Executable;

// `directory` is as for execveat; an empty `path` means that descriptor itself.
void executable_inspect(Executable *found, int directory, const char *path, Lookup lookup);

// Writes the obstacle as a whole clause: "it is statically linked".
void executable_explain(const Executable *found, char *clause, size_t capacity);
