// The modules that dlopen adds. dlopen cannot be wrapped, but the loader allocates once it has
// mapped them and before it relocates them, so that is when to look.
#pragma once

#include <link.h>

typedef struct {
    void (*meet)(const struct link_map *map); // it may be given a module a second time
    unsigned long long seen; // how many modules the loader had ever added; under its lock
} Additions;

// Call when the loader allocates.
void additions_look(Additions *additions);
