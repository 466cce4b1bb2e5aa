#include "process/signal_stack.h"

#include "base/numbers.h"
#include "os/own_memory.h"
#include "os/system_call.h"

// The program's handlers run here too if they ask for an alternate stack. It costs only addresses.
#define STACK_SIZE (256 * KIB)

static stack_t present_stack(void) {
    stack_t stack = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &stack);
    return stack;
}

void signal_stack_lend(Thread *thread) {
    if ((present_stack().ss_flags & SS_DISABLE) == 0) {
        return;
    }
    Range *range = &thread->signal_stack;
    if (range->start == 0 && (range->start = (uintptr_t)own_reserve(STACK_SIZE)) == 0) {
        return;
    }
    range->end = range->start + STACK_SIZE;
    SYSTEM_CALL(SYS_sigaltstack, (&(stack_t){.ss_sp = (void *)range->start, .ss_size = STACK_SIZE}),
                NULL);
}

void signal_stack_take_back(const Thread *thread) {
    if (thread->signal_stack.start != 0 &&
        (uintptr_t)present_stack().ss_sp == thread->signal_stack.start) {
        SYSTEM_CALL(SYS_sigaltstack, (&(stack_t){.ss_flags = SS_DISABLE}), NULL);
    }
}

bool signal_stack_is_lent(const stack_t *stack) {
    return current_thread != NULL && stack->ss_sp != NULL &&
           (uintptr_t)stack->ss_sp == current_thread->signal_stack.start;
}
