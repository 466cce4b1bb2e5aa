#include "trace/cpython_stack.h"

#define WARY_STEP_LIMIT 16384 // damaged frames may form a ring

// Moves the cursor past the next anchor and returns that, or 0.
static uintptr_t pass_group(CpythonCursor *cursor) {
    CpythonStep step = {0};
    for (size_t count = 0; !cursor->is_wary || count < WARY_STEP_LIMIT; count++) {
        if (!cpython_step(cursor, &step) || step.anchor != 0) {
            break;
        }
    }
    return step.anchor;
}

static void start_group(CpythonStack *stack) {
    for (;;) {
        stack->cursor = stack->next_group;
        stack->anchor = pass_group(&stack->next_group);
        if (stack->anchor != 0 || stack->outer_state == 0) {
            break;
        }
        stack->next_group = cpython_open_cursor(stack->outer_state, stack->cursor.is_wary);
        stack->outer_state = 0;
    }
}

bool cpython_stack_open(CpythonStack *stack, Range extent, bool is_wary) {
    CpythonStates states = cpython_find_states(is_wary);
    if (states.inner == 0 && states.outer == 0) {
        return false;
    }
    if (states.is_doubtful) {
        cpython_keep_own_states(&states, extent);
    }
    *stack = (CpythonStack){.outer_state = states.outer, .next_group.is_wary = is_wary};
    if (states.inner != 0) {
        stack->next_group = cpython_open_cursor(states.inner, is_wary);
    }
    start_group(stack);
    return true;
}

bool cpython_stack_next(CpythonStack *stack, Range native, CpythonStep *step) {
    if (stack->anchor < native.start || stack->anchor >= native.end) {
        return false;
    }
    if (cpython_step(&stack->cursor, step) && step->anchor == 0) {
        return true;
    }
    start_group(stack);
    return false;
}
