// Where the items of a program's own pools lie, and how they are counted.
//
// An item may lie inside a heap block or another item, which is then its container. Each depth of
// nesting has a table, whose rows never overlap. An item is counted like a block, and its bytes are
// taken out of its container's counts, so that live bytes and peaks have each byte once.
//
// A released item keeps its row until its memory is used again. The row explains a second release,
// and tells the scan that the words there are stale.
//
// An item whose container goes away, or over which another is laid, is abandoned. Programs often
// say that an item is released only after they have freed its memory, so that is no error.
//
// Every function needs the lock, which is item_lock.
#pragma once

#include "core/block.h"
#include "core/ranges.h"
#include "core/thread.h"

#define ITEM_DEPTHS 4

// A row's tag is the number of its pool, or this.
#define ITEM_NO_POOL 0

// A row's `extra` has these flags, and below them a live item's tally or the site of its release.
#define ITEM_IS_RELEASED (1U << 31)
#define ITEM_IS_IGNORED (1U << 30)

extern INTERNAL RangeTable item_tables[ITEM_DEPTHS];
extern INTERNAL Lock item_lock;

typedef struct {
    RangeRow *row; // NULL if there is no such item
    size_t depth;
} Item;

static inline bool item_is_live(const RangeRow *row) {
    return row != NULL && (row->extra & ITEM_IS_RELEASED) == 0;
}

static inline uint32_t item_tally_or_release_site(const RangeRow *row) {
    return row->extra % RECORD_FIELD_LIMIT;
}

// An empty item takes up one byte, so that a pointer can point to it.
static inline Range item_extent(uintptr_t start, size_t size) {
    return (Range){start, start + MAX(size, 1)};
}

// The innermost item of a pool that starts there, and is live or else released.
Item item_starting_at(uintptr_t start, uintptr_t pool, bool is_live);

// The innermost live item that holds the address.
Item item_containing(uintptr_t address);

// True if any item, live or released, overlaps the range.
bool item_lies_in(Range range);

// The first live item of a pool, other than ITEM_NO_POOL, that starts at `address` or later.
Item item_of_pool_from(uintptr_t pool, uintptr_t address);

// How many bytes an item at `start` can have. False if that is a place in the heap, but in no
// block.
bool item_find_room(uintptr_t start, size_t *room);

// Adds and counts an item, for which there is room. False if memory ran out.
bool item_place(Thread *thread, uintptr_t pool, uintptr_t start, size_t size, uint32_t tally);

// It grows no further than the end of a containing item.
void item_resize(Thread *thread, Item item, size_t size);

void item_release(Thread *thread, Item item, uint32_t site);
void item_release_all_in(Thread *thread, Range range, uint32_t site);

// The memory is gone, or is no longer a pool's.
void item_abandon_all_in(Thread *thread, Range range);

// The same, but an item that reaches into the range from below keeps only what lies before it.
void item_cut_off(Thread *thread, Range range);

// Released items are no longer thought to lie in the range.
void item_forget_released_in(Range range);

// If an item was abandoned there, forgets that and gives its site. Otherwise 0.
uint32_t item_take_abandoned(uintptr_t pool, uintptr_t address);
void item_forget_abandoned(uintptr_t pool);

// Makes a live block the container of the items that lie in it, or ends that.
void item_set_container(Thread *thread, Block block, bool is_container);
