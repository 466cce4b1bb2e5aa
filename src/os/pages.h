// Anonymous memory from the system. Sizes are multiples of the page size; failure gives NULL.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

// No supported system has smaller pages, so a check made at this grain holds on all of them.
#define SMALLEST_PAGE_SIZE ((size_t)4096)

typedef struct {
    uintptr_t start;
    uintptr_t end;
} Range;

// The range must not end before it starts.
static inline bool range_holds(Range range, uintptr_t address) {
    return address - range.start < range.end - range.start;
}

size_t page_size(void);

// The whole pages that a range touches.
Range pages_around(Range range);

void *pages_map(size_t size);

// mmap, for Puddle's other kinds of mapping. A `place` that is not NULL is mapped over.
void *pages_map_as(void *place, size_t size, int protection, int flags, int descriptor,
                   uint64_t offset);

// While this is on, what the thread maps lies far from where the system would put it, and so not
// in a gap that the program has just made. Returns whether it was on.
bool pages_keep_apart(bool is_on);

// The lower of the limits on addresses and on data; SIZE_MAX if there is neither.
size_t pages_limit(void);

// Maps `size` bytes such that the address `skew` bytes in is a multiple of `alignment`. Unless
// they are over 1 GiB, they keep clear of every multiple of 4 GiB, where stale words tend to point.
void *pages_map_aligned(size_t size, size_t alignment, size_t skew);

// Where the system refuses (at its limit on mappings), the memory at least is given back.
void pages_unmap(void *start, size_t size);

// Resizes a mapping where it lies.
bool pages_resize(void *start, size_t old_size, size_t new_size);

typedef enum {
    MOVE_MAPPING,
    MOVE_CONTENTS, // the old addresses stay mapped and read as zeros
} Move;

// Moves a mapping's pages without copying, to an address that is aligned as the old one was, up to
// a huge page.
void *pages_move(void *start, size_t old_size, size_t new_size, Move move);

// Grows a mapping with no more addresses than the new size and `alignment`, for when the old and
// the new would not fit side by side. It may have to copy.
void *pages_grow_tightly(void *start, size_t old_size, size_t new_size, size_t alignment);

// Gives the memory back and keeps the addresses. True if the pages now read as zeros.
bool pages_purge(void *start, size_t size);

// Purges the whole pages of an array whose contents are no longer needed, if it is large enough to
// be worth a system call.
void pages_discard(const void *items, size_t count, size_t item_size);

// Zeroes any range of bytes without bringing its untouched pages into memory.
void pages_clear(void *start, size_t size);

void pages_prefer_huge(void *start, size_t size);
void pages_avoid_huge(void *start, size_t size);
bool pages_protect(void *start, size_t size, int protection);

bool pages_lock(void *start, size_t size, bool on_fault);
void pages_unlock(void *start, size_t size);

// While this is on, new mappings escape the program's mlockall(MCL_FUTURE).
void pages_make_unlocked(bool is_on);
bool pages_are_made_unlocked(void);

// Asks the kernel whether the word at `address` can be read. False too if it will not say.
bool pages_readable(uintptr_t address);

// Calls `visit` for each run of pages in the range that is in memory now. False if the system
// would not say.
bool pages_each_resident(Range range, void (*visit)(Range run, void *context), void *context);

// How many requests the system has refused.
uint64_t pages_refusals(void);
