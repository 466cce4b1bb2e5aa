// Walks the stack with cached rules. Besides the frames, it notes every word of the stack that the
// outcome depended on, so that a trail can later recognise the same stack without a walk.
#pragma once

#include "base/vocabulary.h"
#include "os/arch.h"
#include "trace/rules.h"
#include "trace/stack_reader.h"

// The state of whoever called into Puddle, at the call.
typedef struct {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
} Caller;

// For use in an exported function, or in a fast path that is inlined into one. Its frame pointer
// leads to the caller's, and then to the return address.
#define CALLER                                                                                     \
    ((Caller){arch_plain_code_address(((const uintptr_t *)__builtin_frame_address(0))[1]),         \
              ARCH_CALLERS_SP, *(const uintptr_t *)__builtin_frame_address(0)})

// A return address and a frame pointer for each frame, and a few for realigned ones.
#define WITNESS_LIMIT (2 * DEPTH_LIMIT + 4)

// The low half of a word of the stack, by its distance in words above the caller's stack pointer.
typedef struct {
    uint16_t offset;
    uint32_t value;
} Witness;

// Its size is a power of two, which saves a few instructions between one frame and the next.
typedef struct {
    alignas(32) uintptr_t pc;
    Rule rule;
} RecentRule;

// Too large for a small stack, so each thread keeps one.
typedef struct {
    size_t frame_count;
    bool is_cut;        // more frames lay beyond, or could not be followed
    bool is_repeatable; // the witnesses settle the outcome
    bool depends_on_fp; // and so does the caller's frame pointer
    bool crosses_signal;
    size_t witness_count;
    uint32_t frames[DEPTH_LIMIT];
    uintptr_t stack_pointers[DEPTH_LIMIT]; // where each frame's part of the stack begins
    Witness witnesses[WITNESS_LIMIT];
    StackReader reader;
    uint64_t rules_era;           // in which the following were found
    RecentRule recent_rules[512]; // by the stack pointer at which each was last used
} Walk;

void walk_stack(Walk *walk, Caller caller, size_t depth);
