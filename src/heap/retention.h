// How much freed memory to keep rather than return to the system. A program that frees once gets
// its memory returned; one that keeps asking for it back teaches the allowance to grow.
#pragma once

#include <stddef.h>

#include "base/numbers.h"

#define FIRST_ALLOWANCE (4 * MIB)
#define LARGEST_ALLOWANCE (192 * MIB)

// Under `ulimit -v`, what is kept is not there for the program's own next mmap.
#define KEPT_OF_LIMIT_ONE_IN 64

typedef struct {
    size_t kept;     // free, and perhaps still in memory
    size_t learned;  // allowed on top of FIRST_ALLOWANCE
    size_t returned; // given back, and not asked for again since
    size_t limit;    // on the process's addresses, when it was last read
} Retention;

// `in_use` bytes earn an allowance too.
static inline size_t retention_allowance(const Retention *retention, size_t in_use) {
    size_t wanted = MAX(FIRST_ALLOWANCE + retention->learned, in_use / 4);
    return MIN(wanted, retention->limit / KEPT_OF_LIMIT_ONE_IN);
}

static inline void retention_note_returned(Retention *retention, size_t size) {
    retention->returned += size;
}

// Called when a request had to be met with pages that the system must supply.
static inline void retention_note_fresh(Retention *retention, size_t size) {
    size_t regretted = MIN(size, retention->returned);
    retention->returned -= regretted;
    retention->learned = MIN(retention->learned + regretted, LARGEST_ALLOWANCE - FIRST_ALLOWANCE);
}
