// The three patterns that memory is painted with, and plain routines to paint and check them.
// A pattern's phase follows the address, so that any aligned word of it reads the same.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "os/pages.h"

typedef uint32_t Pattern;

#define PATTERN_NEW 0xABADFEEDU
#define PATTERN_FREED 0xDEADBEEFU
// Not zero, not ASCII, not a byte of UTF-8, nor of the fills; and no address when read as one.
#define PATTERN_WALL 0xF9F9F9F9U

// Sixteen bytes at once, in the processor's vector registers.
typedef uint32_t Chunk __attribute__((vector_size(16), may_alias));
#define CHUNK_OF(pattern) ((Chunk){pattern, pattern, pattern, pattern})

static inline bool chunk_is_zero(Chunk chunk) {
    typedef uint64_t Halves __attribute__((vector_size(16)));
    return (((Halves)chunk)[0] | ((Halves)chunk)[1]) == 0;
}

void pattern_paint(char *start, size_t size, Pattern pattern);

// From the first byte that differs to just past the last; empty if none does.
Range pattern_find_damage(const char *start, size_t size, Pattern pattern);

// The same two for a range of several pages, which leave alone any page of zeros but the first and
// the last, since it may never have been touched. Painting returns `start`.
char *pattern_paint_used(char *start, size_t size, Pattern pattern);
Range pattern_find_used_damage(const char *start, size_t size, Pattern pattern);

// What will become of memory after it is painted, which decides the cheapest way to do it.
typedef struct {
    bool is_cold; // it will not be used again while the processor's caches could still hold it
    // If this is not 0, a longer run of pages is about to be moved out of the program's reach. Such
    // a run need only lose its old pointers, so it may get zeros.
    size_t moved_above;
} Prospect;

// The same two for large blocks, which neither read nor write the pages that are not in memory.
// Painting purges those, since they may be in swap, and returns how much it painted. A page of
// zeros counts as intact.
size_t pattern_paint_resident(char *start, size_t size, Pattern pattern, Prospect prospect);
Range pattern_find_resident_damage(const char *start, size_t size, Pattern pattern);

static inline bool range_is_empty(Range range) {
    return range.start >= range.end;
}
