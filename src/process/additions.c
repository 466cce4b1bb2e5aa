#include "process/additions.h"

#include "trace/module.h"

// The loader defines it. Weak, so that libc stays the only library that Puddle names as needed.
#pragma weak _r_debug

// New modules are at the end of the list. Some that were counted may have gone again, or gone to
// another namespace, in which case a few old ones are met a second time.
static int look(struct dl_phdr_info *info, size_t, void *context) {
    Additions *additions = context;
    const struct link_map *map = modules_first();
    while (map->l_next != NULL) {
        map = map->l_next;
    }
    for (; additions->seen < info->dlpi_adds && map != NULL; additions->seen++, map = map->l_prev) {
        additions->meet(map);
    }
    additions->seen = info->dlpi_adds;
    return 1;
}

// dl_iterate_phdr is here for its lock, which keeps the list still: the caller may not be dlopen,
// but a thread that is making another's TLS meanwhile.
void additions_look(Additions *additions) {
    if (_r_debug.r_state == RT_ADD) {
        dl_iterate_phdr(look, additions);
    }
}
