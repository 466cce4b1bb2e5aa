// The few changes to a program that its measured allocation says are worth most.
#pragma once

#include "snapshot/buffer.h"
#include "snapshot/snapshot.h"

typedef enum {
    ADVICE_RESERVE, // blocks grow by many reallocs: allocate their final size at once
    ADVICE_REUSE,   // blocks are freed straight away: keep one
    ADVICE_POOL,    // many live blocks have one size: pack them
    ADVICE_KINDS
} AdviceKind;

typedef struct {
    AdviceKind kind;
    uint32_t site;
    uint64_t calls_saved;  // allocations that would no longer be made
    uint64_t copies_saved; // bytes that realloc would no longer copy
    uint64_t bytes_saved;  // of memory, against glibc's headers and rounding
} Advice;

#define ADVICE_LIMIT 5

// Fills `advice`, best first, at most one for a site, and returns how many there are.
size_t advice_find(const Snapshot *snapshot, Advice advice[ADVICE_LIMIT]);

// One step of advice_find, for a caller that is going through the sites anyway. Returns the list's
// new length.
size_t advice_consider(const Snapshot *snapshot, uint32_t site, Advice advice[ADVICE_LIMIT],
                       size_t count);

// "reserve", "reuse", "pool".
const char *advice_kind_name(AdviceKind kind);

// Appends one sentence that has no text from the host: "grown 50,000 times to 48.8 KiB: reserve
// it (saves 50,000 calls and 95.1 KiB of copying)".
void advice_append(Buffer *out, const Snapshot *snapshot, const Advice *advice);
