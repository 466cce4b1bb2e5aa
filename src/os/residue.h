// Residue is a block's address that Puddle's code leaves in its dead frames or in scratch
// registers. The program's later frames take it in, in their gaps, and the scan would then miss a
// leak. So each call that handles blocks ends by wiping both, whatever the compiler has put there.
//
// A wipe must not reach far past the stack that the call really used, since a fibre's may end
// there. Deep work therefore notes how far down it went: entering a general path, taking a lock,
// making a system call and parsing unwind tables all do.
#pragma once

#include <sys/param.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/arch.h"

// In bytes of stack. tests/system/test_preload_residue.py fails if one of these is too small.
#define RESIDUE_LEAST 448  // what a call with no note may use
#define RESIDUE_MARGIN 960 // what may be used below a note
#define RESIDUE_MOST 2432  // what the first call from any site uses, to parse its unwind tables
#define RESIDUE_REACH (3 * KIB) // a note from further down is from another stack

// The lowest stack pointer that the present call has noted; 0 between calls.
extern INTERNAL THREAD_LOCAL uintptr_t residue_depth;

FAST_PATH void residue_note_depth(void) {
    if (residue_depth - arch_stack_pointer() < RESIDUE_REACH) {
        residue_depth = arch_stack_pointer();
    }
}

FAST_PATH uintptr_t residue_begin(void) {
    uintptr_t outer_depth = residue_depth;
    residue_depth = arch_stack_pointer();
    return outer_depth;
}

FAST_PATH void *residue_end(void *result, uintptr_t outer_depth) {
    size_t used = arch_stack_pointer() - residue_depth;
    residue_depth = outer_depth;
    bool has_note = used != 0 && used < RESIDUE_REACH;
    return arch_wipe_stack(result,
                           has_note ? MIN(used + RESIDUE_MARGIN, RESIDUE_MOST) : RESIDUE_LEAST);
}

// Makes a call that is not inlined, wipes what it left, and gives its result, which is a pointer.
// The function that uses this does nothing else, so that its own frame holds no block.
#define WITHOUT_RESIDUE(call)                                                                      \
    __extension__({                                                                                \
        uintptr_t outer_depth_ = residue_begin();                                                  \
        residue_end(call, outer_depth_);                                                           \
    })

// Ends a fast path, which has called nothing. It must be the function's last act, so that it
// becomes a jump, and wipes the frame that the function has just left.
FAST_PATH void *residue_wipe_own_frame(void *result) {
    return arch_wipe_frame(result);
}
