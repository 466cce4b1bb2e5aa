#include "core/stack_sampling.h"

// Most callers allocate fewer blocks than this, and so have exact figures for each stack.
#define FIRST_BLOCKS 32
#define ALWAYS UINT8_MAX

// By the ledger's frame. Only the pages of frames that exist are ever touched.
static uint8_t blocks_seen[1 << 18];

// At random, or a loop's period could hide some of its stacks for good.
static size_t next_gap(Thread *thread) {
    thread->random = hash_step(thread->random, 1);
    return stack_sampling_least_gap() + ((thread->random >> 32) % active_options.stack_sample);
}

StackChoice stack_sampling_choose(Thread *thread, size_t size) {
    // Only its whole stack tells whether a block is from a site that is to fail.
    if (!is_watching() || size >= stack_sampling_least_gap() ||
        active_options.fail.site_count != 0) {
        return STACK_WHOLE;
    }
    if (thread->until_stack == 0) { // a new thread starts anywhere within a gap
        thread->until_stack = 1 + (next_gap(thread) * (uint16_t)thread->random >> 16);
    }
    bool is_sampled = size >= thread->until_stack;
    thread->until_stack += (is_sampled ? next_gap(thread) : 0) - size;
    return is_sampled ? STACK_SAMPLED : STACK_CALLER;
}

bool stack_sampling_takes_caller(uint32_t frame) {
    uint8_t *seen = &blocks_seen[frame % COUNT_OF(blocks_seen)];
    uint8_t count = LOAD_RELAXED(*seen);
    if (count < FIRST_BLOCKS) {
        __atomic_compare_exchange_n(seen, &(uint8_t){count}, count + 1, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    }
    return count != FIRST_BLOCKS;
}

bool stack_sampling_keep_caller(uint32_t frame) {
    return __atomic_exchange_n(&blocks_seen[frame % COUNT_OF(blocks_seen)], ALWAYS,
                               __ATOMIC_RELAXED) != ALWAYS;
}
