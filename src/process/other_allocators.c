#include "process/other_allocators.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/numbers.h"
#include "ledger/sites.h"
#include "reporting/identity.h"
#include "trace/exports.h"
#include "trace/module.h"

bool operators_are_ours;

static const char *const OPERATORS[] = {
    "_Znwm",   "_Znam",   "_ZnwmSt11align_val_t", "_ZnwmRKSt9nothrow_t", "_ZdlPv", "_ZdaPv",
    "_ZdlPvm", "_ZdaPvm", "_ZdlPvSt11align_val_t"};

static const char *const ALLOCATOR_CALLS[] = {"malloc",         "calloc",
                                              "realloc",        "free",
                                              "memalign",       "aligned_alloc",
                                              "posix_memalign", "valloc",
                                              "pvalloc",        "malloc_usable_size",
                                              "free_sized",     "free_aligned_sized",
                                              "__libc_malloc",  "__libc_calloc",
                                              "__libc_realloc", "__libc_free",
                                              "__libc_memalign"};

// A module behind Puddle that brings a whole allocator is simply replaced by it.
static bool replaces_an_operator(const struct link_map *map) {
    if (module_is_puddle(map) || strstr(map->l_name, "/libstdc++.so") != NULL ||
        strstr(map->l_name, "/libc++") != NULL) {
        return false;
    }
    Exports exports = exports_of(map);
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        if (exports_find(&exports, OPERATORS[i], NULL) != NULL) {
            return exports_find(&exports, "malloc", NULL) == NULL;
        }
    }
    return false;
}

// A plug-in loaded with RTLD_DEEPBIND finds libc's definitions first, and so does dlsym on libc's
// handle, as Python's ctypes uses it. Rewriting libc's symbol table leads both to Puddle.
static void redirect(const struct link_map *map) {
    Module libc;
    Exports theirs = exports_of(map);
    const ElfW(Phdr) *segment =
        module_from_map(map, &libc) ? module_segment_at(&libc, (uintptr_t)theirs.symbols) : NULL;
    if (segment == NULL) {
        return;
    }
    int protection = PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    uintptr_t start = round_down((uintptr_t)theirs.symbols, page_size());
    size_t size = round_up((uintptr_t)theirs.names, page_size()) - start;
    if ((uintptr_t)theirs.names < start ||
        !pages_protect((void *)start, size, protection | PROT_WRITE)) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(ALLOCATOR_CALLS); i++) {
        const char *name = ALLOCATOR_CALLS[i];
        uintptr_t ours = (uintptr_t)exports_address(module_of_puddle(), name);
        for (ElfW(Sym) *symbol = NULL; (symbol = exports_find(&theirs, name, symbol)) != NULL;) {
            symbol->st_value = ours - theirs.bias;
        }
    }
    pages_protect((void *)start, size, protection);
}

// The reason is dropped if a malloc does arrive, since the other one was then only a wrapper.
static void mark_as_unmeasured(const struct link_map *overrider) {
    char reason[256];
    snprintf(reason, sizeof reason, "%.160s has its own malloc, which comes before Puddle's",
             module_is_program(overrider) ? identity_program() : overrider->l_name);
    ledger.header->unmeasured_reason = ledger_text(reason);
}

void other_allocators_start(void) {
    const struct link_map *overrider = exports_overrider("malloc");
    if (overrider != NULL) {
        mark_as_unmeasured(overrider);
        return;
    }
    bool is_replaced = false;
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        is_replaced = is_replaced || replaces_an_operator(map);
        if (module_is_libc(map)) {
            redirect(map);
        }
    }
    STORE_RELAXED(operators_are_ours, !is_replaced);
}

bool malloc_is_ours(void) {
    return exports_overrider("malloc") == NULL;
}
