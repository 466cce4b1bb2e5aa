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

size_t page_size(void);

void *pages_map(size_t size);

// Maps `size` bytes such that the address `skew` bytes in is a multiple of `alignment`.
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

// Gives the memory back and keeps the addresses. True if the pages now read as zeros.
bool pages_purge(void *start, size_t size);

// Zeroes any range of bytes without bringing its untouched pages into memory.
void pages_clear(void *start, size_t size);

void pages_prefer_huge(void *start, size_t size);
bool pages_protect(void *start, size_t size, int protection);

// Asks the kernel whether the word at `address` can be read. False too if it will not say.
bool pages_readable(uintptr_t address);

// Calls `visit` for each run of pages in the range that is in memory now. False if the system
// would not say.
bool pages_each_resident(Range range, void (*visit)(Range run, void *context), void *context);

// How many requests the system has refused.
uint64_t pages_refusals(void);
