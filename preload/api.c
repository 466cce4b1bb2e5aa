// The calls of puddle.h.
#define PUDDLE_API __attribute__((visibility("default")))
#include "puddle.h"

#include <errno.h>

#include "core/allocate.h"
#include "core/core.h"
#include "core/errors.h"
#include "core/items.h"
#include "core/marks.h"
#include "core/named_pools.h"
#include "ledger/errors.h"
#include "process/checks.h"
#include "process/life.h"
#include "process/other_allocators.h"

int puddle_is_present(void) {
    return life_start() && malloc_is_ours();
}

puddle_pool *puddle_pool_create(const char *name, size_t item_size) {
    return named_pool_create(name, item_size);
}

void *puddle_pool_alloc(puddle_pool *pool) {
    return named_pool_allocate(pool, CALLER.pc, CALLER.sp, CALLER.fp);
}

void puddle_pool_each(puddle_pool *pool, void (*visit)(void *item, void *context), void *context) {
    named_pool_each(pool, visit, context);
}

void puddle_pool_destroy(puddle_pool *pool) {
    named_pool_destroy(pool, CALLER);
}

SLOW_PATH static void *call_items(ItemsAction action, const void *start, size_t size, uintptr_t pc,
                                  uintptr_t sp, uintptr_t fp) {
    bool is_release = action == ITEMS_RELEASE || action == ITEMS_RELEASE_ALL;
    ItemsCall call = {.call = is_release ? CALL_ITEM_RELEASE : CALL_ITEM_ADD,
                      .action = action,
                      .start = (uintptr_t)start,
                      .new_start = (uintptr_t)start,
                      .size = size};
    if (start != NULL && life_start()) {
        items_call(&call, (Caller){pc, sp, fp});
    }
    return NULL;
}

// The wipe covers the copies of `start` in the frames above those that items_call wipes itself.
#define CALL_ITEMS(action, start, size)                                                            \
    arch_wipe_stack(call_items(action, start, size, CALLER.pc, CALLER.sp, CALLER.fp), RESIDUE_LEAST)

void puddle_item_add(const void *start, size_t size) {
    CALL_ITEMS(ITEMS_ADD, start, size);
}

void puddle_item_resize(const void *start, size_t size) {
    CALL_ITEMS(ITEMS_CHANGE, start, size);
}

void puddle_item_release(const void *start) {
    CALL_ITEMS(ITEMS_RELEASE, start, 0);
}

void puddle_item_release_all(const void *start, size_t size) {
    CALL_ITEMS(ITEMS_RELEASE_ALL, start, size);
}

void puddle_mark_push(const char *class_name, const char *method) {
    marks_push(class_name, method);
}

void puddle_mark_pop(void) {
    marks_pop();
}

void *puddle_reserve(size_t size, size_t capacity) {
    if (capacity < size) {
        errors_report_api_misuse("puddle_reserve was given a capacity below the size");
    }
    Request request = {.call = CALL_RESERVE, .size = size, .room = MAX(size, capacity)};
    return allocate_block(&request, CALLER);
}

long puddle_check_walls(void) {
    return checks_walls();
}

long puddle_check_leaks(void) {
    return checks_leaks(LOG_IF_LOST);
}

int puddle_snapshot(const char *path) {
    if (path == NULL) {
        errors_report_api_misuse("puddle_snapshot was given no path");
        return -1;
    }
    int result = checks_snapshot(path);
    if (result != 0) {
        errno = -result;
    }
    return result != 0 ? -1 : 0;
}

void puddle_ignore(const void *pointer) {
    if (pointer != NULL && !core_ignore(pointer)) {
        errors_report_api_misuse("puddle_ignore was given a pointer into no live block");
    }
}

puddle_stats puddle_get_stats(void) {
    if (!life_start()) {
        const uint64_t unknown = PUDDLE_UNMEASURED;
        return (puddle_stats){unknown, unknown, unknown, unknown, unknown, unknown, unknown};
    }
    LedgerTotals totals = ledger_totals();
    return (puddle_stats){.allocations = totals.allocations,
                          .frees = totals.frees,
                          .allocated_bytes = totals.allocated,
                          .live_blocks = totals.live.blocks,
                          .live_bytes = totals.live.bytes,
                          .peak_bytes = MAX(ledger.header->peak, totals.live.bytes),
                          .errors = ledger_error_total()};
}
