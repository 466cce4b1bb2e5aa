// Steps outwards through the Python frames of a thread state.
//
// One native call of the interpreter's loop runs a group of frames. It keeps a record of them in a
// local variable, the group's anchor. So the anchor's address tells which native frame runs the
// group, with no need to know any function's name.
#pragma once

#include "trace/cpython.h"

enum {
    CPYTHON_OWNER_GENERATOR = 1,
    CPYTHON_OWNER_LOOP = 3,       // and above. From 3.12 such a frame is the anchor
    CPYTHON_OLD_STATE_SIZE = 360, // of a PyThreadState, at most, until 3.12
    // In 3.11 the anchor is a _PyCFrame.
    CPYTHON_C_FRAME_TOP = 8,
    CPYTHON_C_FRAME_PREVIOUS = 16,
    CPYTHON_CODE_TAG = 3, // 3.14 keeps flags in these bits of the pointer to a frame's code
};

typedef struct {
    uintptr_t state;
    uintptr_t frame;
    uintptr_t c_frame;   // in 3.11, the present group's anchor; otherwise 0
    uintptr_t group_end; // in 3.11, the first frame of the next group
    // Parts of the layout, which stay in registers this way.
    size_t code_at;
    size_t previous_at;
    size_t owner_at;
    // Memory may be damaged, or a signal may have caught the interpreter between two stores.
    bool is_wary;
} CpythonCursor;

// Either a frame, or the anchor of the frames since the last one.
typedef struct {
    uintptr_t anchor; // 0 for a frame
    uintptr_t code;
    uintptr_t instruction; // its address
    bool is_generator;
} CpythonStep;

// True if the cursor is not wary. `size` is at most a page.
FAST_PATH bool cpython_can_read(const CpythonCursor *cursor, uintptr_t start, size_t size) {
    return !cursor->is_wary ||
           (start % sizeof start == 0 && pages_readable(start) && pages_readable(start + size - 1));
}

// The outermost _PyCFrame has no frames. It is part of the state, which may have been freed.
FAST_PATH bool cpython_is_root(const CpythonCursor *cursor, uintptr_t c_frame) {
    return c_frame - cursor->state < CPYTHON_OLD_STATE_SIZE ||
           !cpython_can_read(cursor, c_frame, CPYTHON_C_FRAME_PREVIOUS + sizeof c_frame);
}

FAST_PATH void cpython_enter_group(CpythonCursor *cursor, uintptr_t c_frame) {
    uintptr_t outer = cpython_word(c_frame + CPYTHON_C_FRAME_PREVIOUS);
    cursor->c_frame = c_frame;
    cursor->group_end = outer != 0 && !cpython_is_root(cursor, outer)
                            ? cpython_word(outer + CPYTHON_C_FRAME_TOP)
                            : 0;
}

FAST_PATH CpythonCursor cpython_open_cursor(uintptr_t state, bool is_wary) {
    CpythonCursor cursor = {.state = state,
                            .code_at = cpython.layout.frame_code,
                            .previous_at = cpython.layout.frame_previous,
                            .owner_at = cpython.layout.frame_owner,
                            .is_wary = is_wary};
    uintptr_t top = cpython_state_word(state, cpython.layout.state_top);
    if (top == 0 || cpython_has_abandoned(state)) {
        return cursor;
    }
    if (cpython.layout.minor >= 13) {
        cursor.frame = top;
    } else if (!cpython_is_root(&cursor, top)) {
        cursor.frame = cpython_word(top + (cpython.layout.minor == 11 ? CPYTHON_C_FRAME_TOP : 0));
        if (cpython.layout.minor == 11) {
            cpython_enter_group(&cursor, top);
        }
    }
    return cursor;
}

// False at the end.
FAST_PATH bool cpython_step(CpythonCursor *cursor, CpythonStep *step) {
    uintptr_t frame = cursor->frame;
    if (cursor->c_frame != 0 && (frame == cursor->group_end || frame == 0)) {
        *step = (CpythonStep){.anchor = cursor->c_frame};
        cursor->c_frame = 0;
        if (frame != 0) {
            cpython_enter_group(cursor, cpython_word(step->anchor + CPYTHON_C_FRAME_PREVIOUS));
        }
        return true;
    }
    if (frame == 0 || !cpython_can_read(cursor, frame, cursor->owner_at + 1)) {
        return false;
    }
    uint8_t owner = *(const uint8_t *)(frame + cursor->owner_at);
    cursor->frame = cpython_word(frame + cursor->previous_at);
    if (owner >= CPYTHON_OWNER_LOOP) {
        *step = (CpythonStep){.anchor = frame};
        return true;
    }
    *step =
        (CpythonStep){.code = cpython_word(frame + cursor->code_at) & ~(uintptr_t)CPYTHON_CODE_TAG,
                      .instruction = cpython_word(frame + CPYTHON_FRAME_INSTRUCTION),
                      .is_generator = owner == CPYTHON_OWNER_GENERATOR};
    return true;
}
