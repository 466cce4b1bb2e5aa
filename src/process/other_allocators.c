#include "process/other_allocators.h"

#include <stdio.h>
#include <string.h>

#include "core/foreign.h"
#include "ledger/sites.h"
#include "process/additions.h"
#include "process/bindings.h"
#include "process/operators.h"
#include "process/runtimes.h"
#include "process/sanitized.h"
#include "reporting/identity.h"
#include "trace/exports.h"
#include "trace/module.h"

static const Redirection MALLOC_FAMILY[] = {
    {.name = "malloc"},          {.name = "calloc"},
    {.name = "realloc"},         {.name = "free"},
    {.name = "cfree"},           {.name = "memalign"},
    {.name = "aligned_alloc"},   {.name = "posix_memalign"},
    {.name = "valloc"},          {.name = "pvalloc"},
    {.name = "free_sized"},      {.name = "free_aligned_sized"},
    {.name = "malloc_trim"},     {.name = "malloc_usable_size"},
    {.name = "mallinfo"},        {.name = "mallinfo2"},
    {.name = "malloc_info"},     {.name = "malloc_stats"},
    {.name = "mallopt"},         {.name = "__libc_malloc"},
    {.name = "__libc_calloc"},   {.name = "__libc_realloc"},
    {.name = "__libc_free"},     {.name = "__libc_memalign"},
    {.name = "__libc_valloc"},   {.name = "__libc_pvalloc"},
    {.name = "__libc_mallinfo"}, {.name = "__libc_mallopt"}};

static const Redirections STANDARD_CALLS = {MALLOC_FAMILY, COUNT_OF(MALLOC_FAMILY)};

Range loader_code;

static void meet_plugin(const struct link_map *map) {
    operators_note_plugin(map);
    runtimes_meet(map, RELOCATION_TO_COME);
}

static Additions plugins = {.meet = meet_plugin};

// The reason is dropped if a malloc does arrive, since the other one was then only a wrapper.
static void mark_as_unmeasured(const struct link_map *overrider) {
    char reason[256];
    snprintf(reason, sizeof reason, "%.160s has its own malloc, which comes before Puddle's",
             module_is_program(overrider) ? identity_program() : overrider->l_name);
    ledger.header->unmeasured_reason = ledger_text(reason);
}

static Range code_of(const struct link_map *map) {
    Module module;
    for (size_t i = 0; module_from_map(map, &module) && i < module.segment_count; i++) {
        const ElfW(Phdr) *segment = &module.segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0) {
            return module_segment_range(&module, segment);
        }
    }
    return (Range){0};
}

// The allocator that would have served malloc. The program may mix its calls with the standard
// ones, so all must lead to one heap. Any other allocator keeps to itself, as it does alone.
static void displace(const struct link_map *map) {
    static const ExtendedCalls *const KNOWN[] = {&JEMALLOC, &TCMALLOC, &MIMALLOC};
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        if (exports_address(map, KNOWN[i]->telltale) == NULL) {
            continue;
        }
        foreign_heap = (ForeignHeap){exports_address(map, KNOWN[i]->release),
                                     exports_address(map, KNOWN[i]->resize),
                                     exports_address(map, KNOWN[i]->size)};
        bindings_redirect(map, KNOWN[i]->calls);
        bindings_redirect(map, STANDARD_CALLS);
        bindings_redirect(map, OPERATORS);
        bindings_rebind(map);
        return;
    }
}

void other_allocators_start(void) {
    if (sanitizer_is_present()) {
        ledger.header->unmeasured_reason = ledger_text(SANITIZER_OBSTACLE);
        return;
    }
    const struct link_map *overrider = exports_overrider("malloc");
    operators_start(overrider == NULL);
    if (overrider != NULL) {
        mark_as_unmeasured(overrider);
        return;
    }
    bool has_met_malloc = false;
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        plugins.seen++;
        runtimes_meet(map, RELOCATION_DONE);
        if (!has_met_malloc && !module_is_puddle(map) && exports_address(map, "malloc") != NULL) {
            has_met_malloc = true;
            displace(map);
        }
        // A plug-in loaded with RTLD_DEEPBIND finds libc's definitions first, and so does dlsym on
        // libc's handle, as Python's ctypes uses it.
        if (module_is_libc(map)) {
            bindings_redirect(map, STANDARD_CALLS);
        } else if (module_is_loader(map) && !module_is_program(map)) {
            loader_code = code_of(map);
        }
    }
}

bool malloc_is_ours(void) {
    return exports_overrider("malloc") == NULL;
}

void other_allocators_look_at_plugins(void) {
    additions_look(&plugins);
}
