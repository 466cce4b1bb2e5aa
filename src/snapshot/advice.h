// The few changes to a program that its measured allocation says are worth most. Sites that have
// the same headline and the same cure make one piece of advice.
#pragma once

#include "snapshot/headlines.h"

typedef enum {
    ADVICE_RESERVE, // blocks grow by many reallocs: allocate their final size at once
    ADVICE_PRESIZE, // the same for a container, which grows by allocating, copying and freeing
    ADVICE_REUSE,   // blocks are freed straight away: keep one
    ADVICE_POOL,    // many live blocks have one size: pack them
    ADVICE_KINDS
} AdviceKind;

typedef struct {
    AdviceKind kind;
    uint32_t site; // the one with most to save
    uint32_t site_count;
    uint64_t site_worth;
    uint64_t blocks; // that it concerns; containers, for ADVICE_PRESIZE
    uint64_t smallest;
    uint64_t largest;
    uint64_t calls_saved;  // allocations that would no longer be made
    uint64_t copies_saved; // bytes that would no longer be copied
    uint64_t bytes_saved;  // of memory, against glibc's headers and rounding
} Advice;

#define ADVICE_LIMIT 5

// Fills `advice`, best first, at most one for a headline, and returns how many there are.
size_t advice_find(const Headlines *headlines, Advice advice[ADVICE_LIMIT]);

// "reserve", "reuse", "pool".
const char *advice_kind_name(AdviceKind kind);

// Appends one sentence that has no text from the host: "grown 50,000 times to 48.8 KiB: reserve
// it (saves 50,000 calls and 95.1 KiB of copying)".
void advice_append(Buffer *out, const Advice *advice);
