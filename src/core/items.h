// What a program says about its own pools, through puddle.h or Valgrind's client requests, and what
// is wrong with it. core/item_table.h keeps the items. mode=fast has no sites, and keeps none.
#pragma once

#include "core/block.h"
#include "core/thread.h"

typedef enum {
    ITEMS_ADD,         // `start`, `size`
    ITEMS_RELEASE,     // `start`
    ITEMS_CHANGE,      // the item at `start` is now at `new_start`, with `size`
    ITEMS_RELEASE_ALL, // in the range
    ITEMS_REUSE,       // the range holds something again, though released items lay there
    ITEMS_CREATE_POOL,
    ITEMS_DESTROY_POOL,
    ITEMS_TRIM_POOL, // to the range
    ITEMS_MOVE_POOL, // to `new_start`
    ITEMS_FIND_POOL,
} ItemsAction;

typedef struct {
    Call call;
    ItemsAction action;
    bool has_pool;
    uintptr_t pool; // any address by which the program knows it
    uintptr_t start;
    uintptr_t new_start;
    size_t size;
} ItemsCall;

// False if there is no such item or pool. It leaves errno alone.
bool items_call(const ItemsCall *call, Caller caller);

// True if a call could not be recorded, so that the scan does not know every item.
bool items_are_incomplete(void);

// Makes the item that `pointer` points into a root. False if there is none.
bool items_ignore(const void *pointer);

// A block that holds items is being freed.
void items_note_free(Thread *thread, Block block);

// These bracket the resizing of a block that holds items, which keeps those that stay in place.
// `old` is what the first gave, and `start` is where the block then lies.
Range items_begin_resize(Thread *thread, Block block);
void items_end_resize(Thread *thread, Range old, const void *start);

// The range has been unmapped, or mapped afresh.
void items_note_unmapped(Range range);

void items_each_lock(LockAction *action);
