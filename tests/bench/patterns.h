// Allocator-bound patterns. Each thread repeats a pattern's batch on state of its own, and checks
// the blocks that it is given, so a broken allocator fails rather than wins.
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    size_t (*batch)(void); // returns how many operations it made
    void (*begin)(void);   // optional and untimed, like `end`
    void (*end)(void);
    bool brings_partner; // each worker starts a second thread, which counts as one of THREADS
} Pattern;

// NULL if there is none of that name.
const Pattern *pattern_named(const char *name);
