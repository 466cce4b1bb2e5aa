// Which blocks get a whole stack in mode=watch. The others are counted under their caller alone,
// which costs no look at the stack. snapshot/estimates.h makes figures of the two.
#pragma once

#include "core/policy.h"
#include "core/thread.h"

typedef enum {
    STACK_WHOLE,   // for certain: in debug mode, and for large blocks and a caller's first ones
    STACK_SAMPLED, // by chance, so that it stands for the unsampled bytes too
    STACK_CALLER,
} StackChoice;

// No two samples are closer than this, so a smaller block's chance is in proportion to its size.
FAST_PATH size_t stack_sampling_least_gap(void) {
    return active_options.stack_sample / 2;
}

// True if the block is to get no more than its caller. Its size is then due to `until_stack`.
FAST_PATH bool stack_sampling_passes_over(const Thread *thread, size_t size) {
    return LIKELY(size < thread->until_stack) && LIKELY(size < stack_sampling_least_gap());
}

StackChoice stack_sampling_choose(Thread *thread, size_t size);

// Counts a block from the call at `frame`. True while that caller's blocks all get whole stacks.
bool stack_sampling_takes_caller(uint32_t frame);

// From now on they always do. Returns true if that is new.
bool stack_sampling_keep_caller(uint32_t frame);
