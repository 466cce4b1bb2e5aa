#include "core/item_table.h"

#include "core/failing.h"
#include "core/record_extension.h"

RangeTable item_tables[ITEM_DEPTHS];
Lock item_lock;

// These two are in the order of pools: a row's start is a pool, and its tag an item's address.
static RangeTable members; // the live items, but for those of ITEM_NO_POOL
static RangeTable abandoned;

static Range extent_of(const RangeRow *row) {
    return item_extent(row->start, row->size);
}

static RangeRow *row_at(size_t depth, uintptr_t address) {
    RangeRow *row = ranges_last_before(&item_tables[depth], address + 1);
    return row != NULL && address < extent_of(row).end ? row : NULL;
}

Item item_starting_at(uintptr_t start, uintptr_t pool, bool is_live) {
    for (size_t depth = ITEM_DEPTHS; depth-- > 0;) {
        RangeRow *row = ranges_find(&item_tables[depth], start, pool);
        if (row != NULL && item_is_live(row) == is_live) {
            return (Item){row, depth};
        }
    }
    return (Item){};
}

Item item_containing(uintptr_t address) {
    for (size_t depth = ITEM_DEPTHS; depth-- > 0;) {
        RangeRow *row = row_at(depth, address);
        if (item_is_live(row)) {
            return (Item){row, depth};
        }
    }
    return (Item){};
}

bool item_lies_in(Range range) {
    return ranges_first_overlapping(&item_tables[0], range) != NULL;
}

Item item_of_pool_from(uintptr_t pool, uintptr_t address) {
    const RangeRow *member = ranges_find(&members, pool, address);
    if (member == NULL) {
        member = ranges_next(&members, &(RangeRow){.start = pool, .tag = address});
    }
    return member != NULL && member->start == pool ? item_starting_at(member->tag, pool, true)
                                                   : (Item){};
}

bool item_find_room(uintptr_t start, size_t *room) {
    Block block;
    if (!block_containing(start, NULL, &block)) {
        *room = start < PTRDIFF_MAX ? PTRDIFF_MAX - start : 0;
        return start < PTRDIFF_MAX && hash_find(start, NULL) == NULL;
    }
    Record record = block_record(block);
    uintptr_t end = (uintptr_t)block.start + block_size(block, record);
    *room = end - start;
    return record_is_live(record) && start <= end;
}

// Only the sum of a site's tallies means anything, so this thread's stands for any of them.
static Tally *tally_like(Thread *thread, uint32_t tally) {
    return tally_at(tally_for_site(&thread->tallies, tally_at(tally)->site));
}

// Takes bytes out of the live ones of a container's site, or puts them back.
static void lend_bytes(Thread *thread, uint32_t container_tally, int64_t bytes) {
    if (!tally_is_inherited(container_tally)) {
        Tally *tally = tally_like(thread, container_tally);
        tally_touch(tally);
        tally_raise(tally, &tally->freed, (uint64_t)bytes);
        thread->counts->freed += (uint64_t)bytes;
    }
}

static void borrow_from_container(Thread *thread, Item item, int64_t bytes) {
    Block block;
    if (item.depth != 0) {
        lend_bytes(thread, item_tally_or_release_site(row_at(item.depth - 1, item.row->start)),
                   bytes);
    } else if (live_block_containing(item.row->start, &block) &&
               extension_holds_items(block_record(block))) {
        lend_bytes(thread, record_tally(block_record(block)), bytes);
    }
}

static void count(Thread *thread, Item item) {
    uint32_t tally = item_tally_or_release_site(item.row);
    if (!tally_is_inherited(tally)) {
        borrow_from_container(thread, item, (int64_t)item.row->size);
        failing_correct((int64_t)item.row->size);
        tally_add_allocation(tally_like(thread, tally), thread->counts, item.row->size);
        counts_settle_if_far(thread->counts);
    }
}

static void uncount(Thread *thread, Item item) {
    uint32_t tally = item_tally_or_release_site(item.row);
    if (!tally_is_inherited(tally)) {
        counts_settle_if_due(thread->counts); // a peak can only lie just before a release
        tally_add_free(tally_like(thread, tally), thread->counts, item.row->size, false);
        borrow_from_container(thread, item, -(int64_t)item.row->size);
    }
}

static void end_life(Thread *thread, Item item) {
    uncount(thread, item);
    RangeRow *member = ranges_find(&members, item.row->tag, item.row->start);
    if (member != NULL) {
        ranges_remove(&members, member);
    }
}

// Removes the rows at `depth` that overlap the range, with all that lies in them.
// NOLINTNEXTLINE(misc-no-recursion): at most ITEM_DEPTHS deep
static void clear(Thread *thread, size_t depth, Range range) {
    for (RangeRow *row; depth < ITEM_DEPTHS &&
                        (row = ranges_first_overlapping(&item_tables[depth], range)) != NULL;) {
        if (item_is_live(row)) {
            clear(thread, depth + 1, extent_of(row));
            end_life(thread, (Item){row, depth});
            if (ranges_find(&abandoned, row->tag, row->start) == NULL) {
                ranges_add(&abandoned,
                           (RangeRow){.start = row->tag, .tag = row->start, .site = row->site});
            }
        }
        ranges_remove(&item_tables[depth], row);
    }
}

// Cuts the range out of the released items at a depth.
static void cut_released(size_t depth, Range range) {
    RangeTable *table = &item_tables[depth];
    for (RangeRow *row; (row = ranges_first_overlapping(table, range)) != NULL;) {
        RangeRow rest = *row;
        uintptr_t end = extent_of(row).end;
        if (!item_is_live(row)) {
            if (row->start < range.start) {
                row->size = range.start - row->start;
            } else {
                ranges_remove(table, row);
            }
            if (end > range.end) {
                rest.start = range.end;
                rest.size = end - range.end;
                ranges_add(table, rest);
            }
        }
        range.start = end;
    }
}

// What a new item leaves of a larger one that was released there is still stale.
static void make_way(Thread *thread, size_t depth, Range extent) {
    cut_released(depth, extent);
    clear(thread, depth, extent);
}

// An item that repeats a live one of its pool takes that one's place.
static bool can_contain(const RangeRow *row, uintptr_t pool, uintptr_t start, size_t size) {
    return item_is_live(row) && item_extent(start, size).end <= row->start + row->size &&
           (row->size != size || row->tag != pool);
}

bool item_place(Thread *thread, uintptr_t pool, uintptr_t start, size_t size, uint32_t tally) {
    size_t depth = 0;
    while (depth < ITEM_DEPTHS && can_contain(row_at(depth, start), pool, start, size)) {
        depth++;
    }
    if (depth == ITEM_DEPTHS) {
        return false;
    }
    make_way(thread, depth, item_extent(start, size));
    Block block;
    if (live_block_containing(start, &block) && !extension_holds_items(block_record(block))) {
        item_set_container(thread, block, true);
    }
    uint32_t site = tally_at(tally)->site;
    RangeRow row = {.start = start, .tag = pool, .size = size, .site = site, .extra = tally};
    Item item = {ranges_add(&item_tables[depth], row), depth};
    if (item.row == NULL) {
        return false;
    }
    count(thread, item);
    return pool == ITEM_NO_POOL ||
           ranges_add(&members, (RangeRow){.start = pool, .tag = start, .site = site}) != NULL;
}

void item_resize(Thread *thread, Item item, size_t size) {
    RangeRow *row = item.row;
    if (item.depth != 0) {
        size = MIN(size, extent_of(row_at(item.depth - 1, row->start)).end - row->start);
    }
    make_way(thread, item.depth, (Range){extent_of(row).end, row->start + size});
    clear(thread, item.depth + 1, (Range){row->start + size, row->start + row->size});
    uncount(thread, item);
    row->size = size;
    count(thread, item);
}

void item_release(Thread *thread, Item item, uint32_t site) {
    clear(thread, item.depth + 1, extent_of(item.row));
    end_life(thread, item);
    STORE_RELAXED(item.row->extra, ITEM_IS_RELEASED | site);
}

void item_release_all_in(Thread *thread, Range range, uint32_t site) {
    for (size_t depth = ITEM_DEPTHS; depth-- > 0;) {
        for (RangeRow *row = ranges_first_from(&item_tables[depth], range.start);
             row != NULL && row->start + row->size <= range.end && row->start < range.end;
             row = ranges_next(&item_tables[depth], row)) {
            if (item_is_live(row)) {
                item_release(thread, (Item){row, depth}, site);
            }
        }
    }
}

// An item that reaches beyond the range stays, as when a part of a large one is unmapped.
void item_abandon_all_in(Thread *thread, Range range) {
    for (size_t depth = 0; depth < ITEM_DEPTHS; depth++) {
        cut_released(depth, range);
        for (RangeRow *row; (row = ranges_first_from(&item_tables[depth], range.start)) != NULL &&
                            extent_of(row).end <= range.end;) {
            clear(thread, depth, extent_of(row));
        }
    }
}

void item_cut_off(Thread *thread, Range range) {
    RangeRow *row = row_at(0, range.start);
    if (item_is_live(row) && row->start < range.start) {
        item_resize(thread, (Item){row, 0}, range.start - row->start);
    }
    item_abandon_all_in(thread, range);
}

void item_forget_released_in(Range range) {
    for (size_t depth = 0; depth < ITEM_DEPTHS; depth++) {
        cut_released(depth, range);
    }
}

uint32_t item_take_abandoned(uintptr_t pool, uintptr_t address) {
    RangeRow *row = ranges_find(&abandoned, pool, address);
    uint32_t site = row != NULL ? row->site : 0;
    if (row != NULL) {
        ranges_remove(&abandoned, row);
    }
    return site;
}

void item_forget_abandoned(uintptr_t pool) {
    for (RangeRow *row;
         (row = ranges_first_from(&abandoned, pool)) != NULL && row->start == pool;) {
        ranges_remove(&abandoned, row);
    }
}

void item_set_container(Thread *thread, Block block, bool is_container) {
    Record record = extension_attach(block_record(block));
    if (extension_of(record) == NULL) {
        return;
    }
    extension_of(record)->holds_items = is_container;
    block_set_record(block, record);
    uintptr_t end = (uintptr_t)block.start + block_size(block, record);
    int64_t bytes = 0;
    for (const RangeRow *row = ranges_first_from(item_tables, (uintptr_t)block.start);
         row != NULL && row->start < end; row = ranges_next(item_tables, row)) {
        bytes += item_is_live(row) ? (int64_t)row->size : 0;
    }
    counts_settle_if_due(thread->counts);
    lend_bytes(thread, record_tally(record), is_container ? bytes : -bytes);
}
