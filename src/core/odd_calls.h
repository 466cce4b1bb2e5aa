// Calls that are legal to make, and are answered as libc would, but are probably mistakes. They are
// listed with their stacks, and are not findings. Fast mode does not look for them.
#pragma once

#include "base/numbers.h"
#include "base/rows.h"
#include "trace/walk.h"

// No process has this many addresses.
#define ABSURD_SIZE ((size_t)1 << 47)

// For the exported calls. `other` is the count or the alignment.
void odd_call_note(Oddity oddity, Call call, size_t size, size_t other, const Caller *caller);

FAST_PATH void odd_call_check_alignment(size_t alignment, size_t size, Call call, Caller caller) {
    bool is_bad = !is_power_of_two(alignment);
    if (UNLIKELY(is_bad || (call == CALL_ALIGNED_ALLOC && (size & (alignment - 1)) != 0))) {
        odd_call_note(is_bad ? ODD_BAD_ALIGNMENT : ODD_UNEVEN_SIZE, call, size, alignment,
                      &(Caller){caller.pc, caller.sp, caller.fp});
    }
}
