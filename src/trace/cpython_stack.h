// This thread's Python frames, innermost first, each matched with the native frame that runs it.
#pragma once

#include "trace/cpython_frames.h"

typedef struct {
    uintptr_t outer_state; // still to be read
    CpythonCursor cursor;
    CpythonCursor next_group;
    uintptr_t anchor; // of the cursor's group; 0 at the end
} CpythonStack;

// `extent` is the part of the native stack that was walked. False if the thread has no Python
// state.
bool cpython_stack_open(CpythonStack *stack, Range extent, bool is_wary);

// Takes the next frame if the native frame with that extent runs it. Once this is false, go on to
// the next native frame.
bool cpython_stack_next(CpythonStack *stack, Range native, CpythonStep *step);
