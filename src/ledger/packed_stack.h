// How the ledger stores a site's stack: as numbers of one to five bytes, seven bits in each.
//
// The first number is twice the count of frames, plus one if the site's mark and pool follow. Then
// comes twice each frame's row, innermost first. An odd number in a frame's place says that the
// rest are the outer frames of an earlier stack: half of it is how many bytes back they begin.
#pragma once

#include "base/numbers.h"
#include "ledger/format.h"

#define PACKED_NUMBER_LIMIT 5 // bytes

FAST_PATH size_t packed_stack_size_limit(size_t frame_count) {
    return (3 + frame_count) * PACKED_NUMBER_LIMIT;
}

// Each of these writes at `to`, and returns where the next number goes.
FAST_PATH uint8_t *pack_number(uint8_t *to, uint32_t number) {
    for (; number >= 0x80; number >>= 7) {
        *to++ = (uint8_t)(number | 0x80);
    }
    *to = (uint8_t)number;
    return to + 1;
}

FAST_PATH uint8_t *pack_stack_head(uint8_t *to, size_t frame_count, TextId mark, uint32_t pool) {
    bool has_labels = mark != 0 || pool != 0;
    to = pack_number(to, (uint32_t)frame_count << 1 | has_labels);
    return has_labels ? pack_number(pack_number(to, mark), pool) : to;
}

FAST_PATH uint8_t *pack_frame(uint8_t *to, uint32_t frame) {
    return pack_number(to, frame << 1);
}

FAST_PATH uint8_t *pack_jump_back(uint8_t *to, size_t distance) {
    return pack_number(to, (uint32_t)distance << 1 | 1);
}

// Reads one stack. Where the ledger is damaged it gives wrong numbers, but stays inside the table.
typedef struct {
    const LedgerView *view;
    size_t at;
    size_t past;
    size_t frame_count;
    TextId mark;
    uint32_t pool;
} PackedStack;

static inline uint32_t unpack_number(PackedStack *stack) {
    uint32_t number = 0;
    for (unsigned shift = 0; shift < 7 * PACKED_NUMBER_LIMIT; shift += 7) {
        if (stack->at < stack->view->firsts[TABLE_STACKS] || stack->at >= stack->past) {
            return 0;
        }
        uint32_t byte = *(const uint8_t *)ledger_row_in(stack->view, TABLE_STACKS, stack->at++);
        number |= (byte & 0x7F) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return number;
}

static inline PackedStack packed_stack_open(const LedgerView *view, const LedgerSite *site) {
    PackedStack stack = {
        .view = view, .at = site->stack, .past = LOAD_ACQUIRE(view->counts[TABLE_STACKS])};
    uint32_t head = unpack_number(&stack);
    stack.frame_count = MIN(head >> 1, DEPTH_LIMIT);
    if ((head & 1) != 0) {
        stack.mark = unpack_number(&stack);
        stack.pool = unpack_number(&stack);
    }
    return stack;
}

// To be called up to `frame_count` times.
static inline uint32_t packed_stack_next_frame(PackedStack *stack) {
    size_t place = stack->at;
    uint32_t number = unpack_number(stack);
    if ((number & 1) != 0) {
        stack->at = place - (number >> 1);
        number = unpack_number(stack);
    }
    return number >> 1;
}

// A site's id is the same in every run. It begins with this, and takes in each frame's identity by
// hash_step. `pool_name` is NULL for a site outside the named pools.
static inline uint64_t site_id_before_frames(unsigned call, unsigned flags, const char *mark,
                                             const char *pool_name, uint64_t item_size) {
    uint64_t id = hash_text(hash_step(call, flags & ~(unsigned)SITE_IS_SAMPLED), mark);
    return pool_name != NULL ? hash_step(hash_text(id, pool_name), item_size) : id;
}
