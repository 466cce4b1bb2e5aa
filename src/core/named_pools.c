#include "core/named_pools.h"

#include <errno.h>

#include "base/sort.h"
#include "core/errors.h"
#include "core/presets.h"
#include "ledger/sites.h"
#include "puddle.h"

#define POOL_LIMIT 16384 // at one time

// A destroyed pool's handle is known to be stale until at least this many more have been made.
#define FRESH_HANDLES 1024

struct puddle_pool {
    Pool pool;
    uint32_t item_size;
    bool is_open;
};

static Lock lock;
static NamedPool *pools;
static size_t pool_count;
static size_t reuse_cursor;
static uint64_t bins_in_use;

static LedgerPool *row_of(const NamedPool *pool) {
    return ledger_row(TABLE_POOLS, pool->pool.label);
}

FAST_PATH bool is_open(const NamedPool *pool) {
    size_t count = LOAD_ACQUIRE(pool_count);
    size_t offset = (uintptr_t)pool - (uintptr_t)LOAD_RELAXED(pools);
    return offset < count * sizeof *pool && offset % sizeof *pool == 0 && pool->is_open;
}

// A destroyed pool's puddles last until its items have left every quarantine.
static NamedPool *find_handle(void) {
    if (pools == NULL) {
        STORE_RELAXED(pools, own_reserve(POOL_LIMIT * sizeof *pools));
    }
    for (size_t tried = 0; pool_count >= FRESH_HANDLES && tried < pool_count; tried++) {
        NamedPool *pool = &pools[reuse_cursor++ % pool_count];
        if (!pool->is_open && LOAD_ACQUIRE(pool->pool.puddle_count) == 0) {
            return pool;
        }
    }
    if (pools == NULL || pool_count == POOL_LIMIT) {
        return NULL;
    }
    STORE_RELEASE(pool_count, pool_count + 1);
    return &pools[pool_count - 1];
}

static unsigned take_bin(void) {
    unsigned number = (unsigned)__builtin_ctzll(~bins_in_use);
    bins_in_use |= number < NAMED_BIN_COUNT ? (uint64_t)1 << number : 0;
    return CLASS_COUNT + number;
}

static void open_pool(NamedPool *pool, size_t item_size, uint32_t row) {
    size_t stride = is_checking() ? round_up(item_size, BLOCK_ALIGNMENT) + pools_slot_format()->gap
                                  : MAX(item_size, 2);
    pool_init(&pool->pool, stride, take_bin(), row);
    // A slot may leave another thread's quarantine just when the pool's bins are being closed.
    if (is_checking()) {
        pool->pool.freed_bin = BIN_NONE;
    }
    pool->item_size = (uint32_t)item_size;
    pool->is_open = true;
    row_of(pool)->open_count++;
}

NamedPool *named_pool_create(const char *name, size_t item_size) {
    if (name == NULL || item_size == 0 || item_size > PUDDLE_ITEM_LIMIT) {
        errors_report_api_misuse(name == NULL
                                     ? "puddle_pool_create was given no name"
                                     : "puddle_pool_create was given an item size out of range");
        return NULL;
    }
    Thread *thread = thread_enter(CALL_API);
    uint32_t row =
        thread != NULL ? ledger_pool(name[0] != '\0' ? name : "?", (uint32_t)item_size) : 0;
    thread_leave(thread);
    lock_acquire(&lock);
    NamedPool *pool = row != 0 ? find_handle() : NULL;
    if (pool != NULL) {
        open_pool(pool, item_size, row);
    } else {
        errno = ENOMEM;
    }
    lock_release(&lock);
    return pool;
}

void *named_pool_allocate(NamedPool *pool, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    if (UNLIKELY(!is_open(pool))) {
        errors_report_api_misuse("puddle_pool_alloc was given something other than an open pool");
        return NULL;
    }
    Request request = {.call = CALL_POOL_ALLOC, .size = pool->item_size, .pool = &pool->pool};
    void *item;
    return fast_mode_allocate(&request, &item)
               ? item
               : preset_allocate_item(request.size, request.pool, pc, sp, fp);
}

// Freeing an item can dissolve its puddle, so that is checked at every step.
static void each_item_in(const NamedPool *pool, Puddle *puddle, const char *slots,
                         void (*visit)(void *item, void *context), void *context) {
    for (size_t index = 0; puddle_owner(puddle) == &pool->pool && puddle->slots == slots &&
                           index < puddle_used_count(puddle);
         index++) {
        Block block = block_at(puddle, index);
        if (record_is_live(block_record(block))) {
            visit(block.start, context);
        }
    }
}

// Lists up to `limit` of the pool's puddles, and returns how many it has.
static size_t list_puddles(const NamedPool *pool, Ranked *list, size_t limit) {
    size_t count = 0;
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        if (puddle_owner(puddle) == &pool->pool && count++ < limit) {
            list[count - 1] = (Ranked){(uintptr_t)puddle->slots, (uintptr_t)puddle};
        }
    }
    return count;
}

void named_pool_each(NamedPool *pool, void (*visit)(void *item, void *context), void *context) {
    if (!is_open(pool) || visit == NULL) {
        errors_report_api_misuse("puddle_pool_each needs an open pool and a function");
        return;
    }
    // A guarded item is a puddle of its own, which the pool does not count, and other threads may
    // add puddles meanwhile.
    Ranked *list = NULL;
    size_t limit = 0;
    size_t count = LOAD_ACQUIRE(pool->pool.puddle_count) + 1;
    while (count > limit) {
        own_release(list, limit * sizeof *list);
        limit = 2 * count;
        list = own_allocate(limit * sizeof *list);
        count = list != NULL ? list_puddles(pool, list, limit) : 0;
    }
    sort_ascending(list, count);
    for (size_t i = 0; i < count; i++) {
        each_item_in(pool, (Puddle *)list[i].value, (const char *)list[i].key, visit, context);
    }
    own_release(list, limit * sizeof *list);
}

static const Claim item_claim = {CALL_POOL_DESTROY, ANY_SIZE, 0};

static void release_item(void *item, void *caller) {
    release_block(item, &item_claim, *(const Caller *)caller);
}

static void release_item_at_site(void *item, void *) {
    if (!release(quickly(debug_mode()), debug_mode_thread, item, &item_claim)) {
        release_block_at(item, &item_claim);
    }
}

// Debug mode checks each item, and holds it in quarantine like any other.
SLOW_PATH static void release_items(NamedPool *pool, Caller caller) {
    if (debug_mode_thread != NULL) {
        debug_mode_thread->release_site =
            stacks_release_site(thread_enter(CALL_POOL_DESTROY), caller);
        named_pool_each(pool, release_item_at_site, NULL);
    } else {
        named_pool_each(pool, release_item, &caller);
    }
    threads_close_bin(pool->pool.bin);
}

// Fast mode only has to count the items.
static void drop_puddles(Thread *thread, const NamedPool *pool) {
    threads_close_bin(pool->pool.bin);
    counts_settle_if_due(thread->counts);
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        if (puddle->pool == &pool->pool) {
            size_t live = 0;
            for (size_t index = 0; index < puddle->carved; index++) {
                live += ((const FastModeRecord *)puddle->records)[index] != 0;
            }
            thread->counts->frees += live;
            thread->counts->freed += live * pool->item_size;
            pool_drop_puddle(puddle);
        }
    }
    counts_settle_if_due(thread->counts);
}

void named_pool_destroy(NamedPool *pool, Caller caller) {
    if (!is_open(pool)) {
        if (pool != NULL) {
            errors_report_api_misuse(
                "puddle_pool_destroy was given something other than an open pool");
        }
        return;
    }
    if (fast_mode_thread != NULL) {
        drop_puddles(fast_mode_thread, pool);
    } else {
        WITHOUT_RESIDUE((release_items(pool, caller), NULL));
    }
    lock_acquire(&lock);
    bins_in_use &= ~((uint64_t)1 << (pool->pool.bin - CLASS_COUNT));
    row_of(pool)->open_count--;
    pool->is_open = false;
    lock_release(&lock);
}

void named_pools_each_lock(LockAction *action) {
    action(&lock);
}
