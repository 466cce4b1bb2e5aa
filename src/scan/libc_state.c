#include "scan/libc_state.h"

#include <gnu/lib-names.h>

#include "os/libc.h"
#include "trace/exports.h"

static void *find_libc_export(const char *name) {
    const struct link_map *map = modules_first();
    while (map != NULL && !module_is_libc(map)) {
        map = map->l_next;
    }
    return map != NULL ? exports_address(map, name) : NULL;
}

// A module's variables share the segment of its dynamic section.
static Range variables_of(const struct link_map *map) {
    Module module;
    if (!module_from_map(map, &module)) {
        return (Range){0};
    }
    return module_segment_range(&module, module_segment_at(&module, (uintptr_t)map->l_ld));
}

static LibcModules find_modules(void) {
    LibcModules modules = {.find_export = find_libc_export};
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        if (strstr(map->l_name, "/" LIBPTHREAD_SO) != NULL) {
            modules.libpthread_data = variables_of(map);
        } else if (module_is_loader(map)) {
            modules.loader_data = variables_of(map);
        }
    }
    return modules;
}

bool libc_state_each_dead_stack(const AddressSpace *space, void (*visit)(Range dead, void *context),
                                void *context) {
    LibcModules modules = find_modules();
    return libc_each_dead_stack(&modules, space, visit, context);
}

typedef struct {
    Scanner *scanner;
    Arena *arena;
    size_t capacity;
} Dropped;

static void add_dropped(Range words, void *context) {
    Dropped *dropped = context;
    Scanner *scanner = dropped->scanner;
    Ranked *skipped = arena_grow(dropped->arena, scanner->skipped, &dropped->capacity,
                                 scanner->skipped_count + 1, sizeof *skipped);
    if (skipped != NULL) {
        scanner->skipped = skipped;
        skipped[scanner->skipped_count++] = (Ranked){words.start, words.end};
    }
}

void libc_state_skip_dropped(Scanner *scanner, const Viewpoint *viewpoint, Arena *arena) {
    if (viewpoint->last_call != 0 && viewpoint->last_call == (uintptr_t)exports_next("exit")) {
        LibcModules modules = find_modules();
        libc_each_dropped_at_exit(&modules, scanner->space, add_dropped,
                                  &(Dropped){scanner, arena, 0});
        sort_ascending(scanner->skipped, scanner->skipped_count);
    }
}
