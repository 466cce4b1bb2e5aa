#include "core/items.h"

#include <errno.h>

#include "core/errors.h"
#include "core/item_table.h"
#include "core/sampling.h"
#include "core/stacks.h"
#include "core/stuck_locks.h"
#include "ledger/sites.h"
#include "os/own_memory.h"

// A row's start is the program's address for a pool, and its size the pool's number.
static RangeTable pools;
static uintptr_t last_pool = ITEM_NO_POOL;

// Once a call has been dropped, a release that matches no item may not be the program's mistake.
static bool has_dropped_call;

static THREAD_LOCAL bool holds_lock;

// One call, as it is carried out.
typedef struct {
    const ItemsCall *call;
    Thread *thread;
    uint32_t origin; // the tally of an item that it adds, or else its site as a release
    uintptr_t pool;  // its number
    bool has_failed;
    Finding failure;
} Work;

static void take_lock(void) {
    holds_lock = true;
    SIGNAL_FENCE();
    lock_acquire(&item_lock);
}

static void drop_lock(void) {
    lock_release(&item_lock);
    SIGNAL_FENCE();
    holds_lock = false;
}

static bool has_any_row(void) {
    return LOAD_RELAXED(item_tables[0].count) != 0;
}

static void fail(Work *work, ErrorKind kind, const char *detail) {
    work->has_failed = true;
    work->failure.row = (ErrorRow){.kind = kind, .address = work->call->start};
    work->failure.row.block_size = UNMEASURED;
    work->failure.detail = detail;
}

static void fail_about(Work *work, ErrorKind kind, const RangeRow *item, const char *detail) {
    fail(work, kind, detail);
    ErrorRow *error = &work->failure.row;
    error->address = item->start;
    error->offset = (int64_t)(work->call->start - item->start);
    error->block_size = item->size;
    error->allocated_at = item->site;
    error->freed_at = item_is_live(item) ? 0 : item_tally_or_release_site(item);
}

static void fail_to_find_item(Work *work) {
    const RangeRow *released = item_starting_at(work->call->start, work->pool, false).row;
    const RangeRow *around = item_containing(work->call->start).row;
    if (released != NULL) {
        fail_about(work, ERROR_DOUBLE_FREE, released, "it was an item of the program's own pool");
    } else if (around != NULL) {
        fail_about(work, ERROR_INVALID_FREE, around,
                   around->start == work->call->start ? "it is an item of another pool"
                                                      : "it is an item of the program's own pool");
    } else {
        fail(work, ERROR_INVALID_FREE, "no item starts there");
    }
}

// Cuts the size down to what fits.
static bool fit(Work *work, uintptr_t start, size_t *size) {
    size_t room;
    if (!item_find_room(start, &room)) {
        fail(work, ERROR_API_MISUSE, "an item was said to lie in no live block");
        return false;
    }
    if (*size > room) {
        fail(work, ERROR_API_MISUSE, "an item was said to reach past the end of its block");
        *size = room;
    }
    return true;
}

static void place(Work *work, uintptr_t start, size_t size, uint32_t tally) {
    if (fit(work, start, &size) && !item_place(work->thread, work->pool, start, size, tally)) {
        STORE_RELAXED(has_dropped_call, true);
    }
}

static void release(Work *work) {
    Item item = item_starting_at(work->call->start, work->pool, true);
    if (item.row != NULL) {
        item_release(work->thread, item, work->origin);
    } else if (item_take_abandoned(work->pool, work->call->start) == 0) {
        fail_to_find_item(work);
    }
}

static void move(Work *work, Item item, uintptr_t start, size_t size) {
    if (start != item.row->start) {
        uint32_t tally = item_tally_or_release_site(item.row);
        item_release(work->thread, item, work->origin);
        place(work, start, size, tally);
    } else if (fit(work, start, &size)) {
        item_resize(work->thread, item, size);
    }
}

// Valgrind lets a program resize a block from malloc as if it were an item.
static bool starts_live_block(uintptr_t address) {
    Block block;
    return live_block_containing(address, &block) && (uintptr_t)block.start == address;
}

// A program that has moved its pool by realloc says only afterwards where the items are.
static void change(Work *work) {
    const ItemsCall *call = work->call;
    Item item = item_starting_at(call->start, work->pool, true);
    uint32_t site = item.row == NULL ? item_take_abandoned(work->pool, call->start) : 0;
    if (item.row != NULL) {
        move(work, item, call->new_start, call->size);
    } else if (site != 0) {
        place(work, call->new_start, call->size,
              tally_for_site(&work->thread->tallies, ledger_own_site(site)));
    } else if (call->has_pool || !starts_live_block(call->start)) {
        fail_to_find_item(work);
    }
}

static void trim_pool(Work *work, Range kept) {
    uintptr_t from = 0;
    for (Item item; (item = item_of_pool_from(work->pool, from)).row != NULL;) {
        Range whole = item_extent(item.row->start, item.row->size);
        Range part = {MAX(whole.start, kept.start), MIN(whole.end, kept.end)};
        if (part.start >= part.end) {
            item_release(work->thread, item, work->origin);
            continue; // another of the pool's may start at the same address
        }
        from = whole.start + 1;
        if (part.end - part.start != whole.end - whole.start) {
            move(work, item, part.start, part.end - part.start);
        }
    }
}

static void destroy_pool(Work *work, RangeRow *pool) {
    work->pool = pool->size;
    trim_pool(work, (Range){});
    item_forget_abandoned(pool->size);
    ranges_remove(&pools, pool);
}

// A pool that was known by the same address before has evidently gone.
static void name_pool(Work *work, uintptr_t address, uintptr_t number) {
    RangeRow *former = ranges_find(&pools, address, 0);
    if (former != NULL) {
        destroy_pool(work, former);
    }
    RangeRow row = {.start = address, .size = number, .site = ledger.header->stackless_site};
    if (ranges_add(&pools, row) == NULL) {
        STORE_RELAXED(has_dropped_call, true);
    }
}

static void carry_out(Work *work) {
    const ItemsCall *call = work->call;
    RangeRow *pool = call->has_pool ? ranges_find(&pools, call->pool, 0) : NULL;
    bool needs_pool = call->action == ITEMS_DESTROY_POOL || call->action == ITEMS_MOVE_POOL ||
                      (call->has_pool && call->action != ITEMS_CREATE_POOL);
    if (needs_pool && pool == NULL) {
        fail(work, ERROR_API_MISUSE, "it names a pool that does not exist");
        return;
    }
    work->pool = pool != NULL ? pool->size : ITEM_NO_POOL;
    Range range = {call->start, call->start + MIN(call->size, UINTPTR_MAX - call->start)};
    switch (call->action) {
    case ITEMS_ADD:
        place(work, call->start, call->size, work->origin);
        break;
    case ITEMS_RELEASE:
        release(work);
        break;
    case ITEMS_CHANGE:
        change(work);
        break;
    case ITEMS_RELEASE_ALL:
        item_release_all_in(work->thread, range, work->origin);
        break;
    case ITEMS_REUSE:
        item_forget_released_in(range);
        break;
    case ITEMS_CREATE_POOL:
        name_pool(work, call->pool, ++last_pool);
        break;
    case ITEMS_DESTROY_POOL:
        destroy_pool(work, pool);
        break;
    case ITEMS_TRIM_POOL:
        trim_pool(work, range);
        break;
    case ITEMS_MOVE_POOL:
        ranges_remove(&pools, pool);
        name_pool(work, call->new_start, work->pool);
        break;
    case ITEMS_FIND_POOL:
        break;
    }
}

static uint32_t find_origin(Thread *thread, ItemsAction action, Caller caller) {
    if (action == ITEMS_ADD) {
        if (--thread->until_pulse < 0) {
            sampling_pulse(thread);
        }
        return stacks_allocation_tally(thread, 0, caller, STACK_WHOLE);
    }
    return action != ITEMS_REUSE && action != ITEMS_FIND_POOL ? stacks_release_site(thread, caller)
                                                              : 0;
}

// Returns the call if it succeeded, and otherwise NULL.
SLOW_PATH static void *enter_and_call(const ItemsCall *call, Caller caller) {
    Work work = {.call = call, .thread = thread_enter(call->call)};
    if (work.thread == NULL) {
        return NULL;
    }
    work.origin = find_origin(work.thread, call->action, caller);
    take_lock();
    carry_out(&work);
    drop_lock();
    if (work.has_failed && call->action != ITEMS_FIND_POOL && !LOAD_RELAXED(has_dropped_call)) {
        errors_report(work.thread, &work.failure);
    }
    thread_leave(work.thread);
    return work.has_failed ? NULL : (void *)call;
}

bool items_call(const ItemsCall *call, Caller caller) {
    if (!is_checking() || (call->action == ITEMS_REUSE && !has_any_row())) {
        return false;
    }
    // A signal handler has interrupted Puddle, which may hold a lock that the call needs.
    if (holds_lock || residue_depth != 0) {
        STORE_RELAXED(has_dropped_call, true);
        return false;
    }
    int saved_errno = errno;
    bool has_succeeded = WITHOUT_RESIDUE(enter_and_call(call, caller)) != NULL;
    errno = saved_errno;
    return has_succeeded;
}

bool items_are_incomplete(void) {
    return LOAD_RELAXED(has_dropped_call);
}

bool items_ignore(const void *pointer) {
    if (!has_any_row()) {
        return false;
    }
    take_lock();
    RangeRow *row = item_containing((uintptr_t)pointer).row;
    if (row != NULL) {
        row->extra |= ITEM_IS_IGNORED;
    }
    drop_lock();
    return row != NULL;
}

// An empty item may lie at the very end.
static Range range_of_block(Block block) {
    uintptr_t start = (uintptr_t)block.start;
    return (Range){start, start + MIN(block_size(block, block_record(block)) + 1,
                                      MAX(block_capacity(block), 1))};
}

void items_note_free(Thread *thread, Block block) {
    take_lock();
    item_abandon_all_in(thread, range_of_block(block));
    drop_lock();
}

// The lock stays held, so that no other thread puts items where the block has just been.
Range items_begin_resize(Thread *thread, Block block) {
    take_lock();
    item_set_container(thread, block, false);
    return range_of_block(block);
}

void items_end_resize(Thread *thread, Range old, const void *start) {
    Block block;
    bool has_stayed = (uintptr_t)start == old.start && block_containing(old.start, NULL, &block);
    if (has_stayed) {
        old.start += block_size(block, block_record(block));
    }
    item_cut_off(thread, old);
    if (has_stayed) {
        item_set_container(thread, block, true);
    }
    drop_lock();
}

static void each_lock_for_search(LockAction *action) {
    action(&item_lock);
}

// Counting the items off needs a Thread, and tallies of that Thread's own.
static void each_lock_for_counting(LockAction *action) {
    shared_thread_each_lock(action);
    threads_each_lock(action);
    action(&ledger_lock);
    own_each_lock(action);
}

// Any thread may map memory, at any time, so a Thread is taken only where there is work to do. If
// the table is out of reach, its items stay, as they do when memory is unmapped unseen.
void items_note_unmapped(Range range) {
    if (!has_any_row() || holds_lock || locks_are_stuck(each_lock_for_search)) {
        return;
    }
    take_lock();
    bool has_items = item_lies_in(range);
    drop_lock();
    if (!has_items) {
        return;
    }
    if (locks_are_stuck(each_lock_for_counting)) {
        STORE_RELAXED(has_dropped_call, true);
        return;
    }
    // A call that a signal handler has interrupted keeps its name.
    Thread *thread = thread_enter(current_thread != NULL ? current_thread->call : CALL_API);
    if (thread != NULL) {
        take_lock();
        item_abandon_all_in(thread, range);
        drop_lock();
        thread_leave(thread);
    }
}

// A signal handler that maps memory during a fork must know that its own thread has the lock.
void items_each_lock(LockAction *action) {
    bool had_lock = holds_lock;
    holds_lock = true;
    SIGNAL_FENCE();
    action(&item_lock);
    holds_lock = !had_lock && LOAD_RELAXED(item_lock.state) != LOCK_FREE;
}
