// In mode=watch, the tallies of the callers that a thread has met lately. They could all be found
// by their trails, but that takes four dependent loads, and this takes one.
#pragma once

#include "ledger/tallies.h"

#define RECENT_CALLERS_LOG2 9

typedef struct {
    uint64_t key;
    Tally *tally;
    uint32_t index; // of the tally
} RecentCaller;

typedef struct {
    RecentCaller rows[1 << RECENT_CALLERS_LOG2];
} RecentCallers;

// `tag` stands for whatever else the tally depends on, as in a trail.
FAST_PATH uint64_t recent_caller_key(uintptr_t pc, uint64_t tag) {
    return hash_step(0, pc + tag);
}

// The row is that caller's if it has the key.
FAST_PATH RecentCaller *recent_caller_at(RecentCallers *callers, uint64_t key) {
    return &callers->rows[key >> (64 - RECENT_CALLERS_LOG2)];
}
