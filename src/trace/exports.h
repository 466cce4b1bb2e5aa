// The symbols that loaded modules export. dlsym and dladdr would do, but they take the loader's
// lock, allocate, and disturb dlerror.
#pragma once

#include "trace/module.h"

typedef struct {
    ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash;
    const uint32_t *old_hash;
    uintptr_t bias;
} Exports;

// The table that an entry of a module's dynamic section points to.
void *exports_table(const struct link_map *map, const ElfW(Dyn) * entry);

Exports exports_of(const struct link_map *map);

// The next definition of `name` after `previous` (NULL for the first), of any version; or NULL.
ElfW(Sym) * exports_find(const Exports *exports, const char *name, const ElfW(Sym) * previous);

// The address of the current version of `name`, or NULL.
void *exports_address(const struct link_map *map, const char *name);

// What `name` would resolve to if Puddle were absent, looking only behind it; or NULL. Unlike
// RTLD_NEXT this also reaches modules that were loaded locally.
void *exports_next(const char *name);

// The module ahead of Puddle that defines `name`, and so overrides it; or NULL.
const struct link_map *exports_overrider(const char *name);
