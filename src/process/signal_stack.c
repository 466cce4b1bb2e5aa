#include "process/signal_stack.h"

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/own_memory.h"
#include "os/process.h"
#include "os/signal_frame.h"
#include "os/system_call.h"

// It costs only addresses. Go runs its handlers here, and so does a signal that strikes one of
// Puddle's handlers.
#define STACK_SIZE (256 * KIB)
#define FIRST_SWEEP 8

// A thread may take signals to its very end, so a stack is free only once the kernel says that its
// thread is gone.
typedef struct Loan {
    void *stack;
    int thread;
    struct Loan *next;
} Loan;

// A fork child cannot tell which stack its one thread holds, and so starts with no loans.
static ZEROED_BY_FORK Lock lock;
static ZEROED_BY_FORK Loan *outstanding;
static ZEROED_BY_FORK Loan *returned;
static ZEROED_BY_FORK size_t loans_until_sweep;
static THREAD_LOCAL void *own_stack;

// Sweeps are as far apart as there are live threads, which keeps their cost per thread constant.
static void take_back_from_ended_threads(void) {
    loans_until_sweep = FIRST_SWEEP;
    for (Loan **link = &outstanding; *link != NULL;) {
        Loan *loan = *link;
        if (process_thread_exists(process_own_id(), loan->thread)) {
            link = &loan->next;
            loans_until_sweep++;
        } else {
            *link = loan->next;
            loan->next = returned;
            returned = loan;
        }
    }
}

static Loan *new_loan(void) {
    Loan *loan = own_allocate(sizeof *loan);
    if (loan != NULL && (loan->stack = own_reserve(STACK_SIZE)) == NULL) {
        own_release(loan, sizeof *loan);
        return NULL;
    }
    return loan;
}

static Loan *take_returned(void) {
    lock_acquire(&lock);
    if (returned == NULL && loans_until_sweep == 0) {
        take_back_from_ended_threads();
    }
    loans_until_sweep -= loans_until_sweep != 0;
    Loan *loan = returned;
    returned = loan != NULL ? loan->next : NULL;
    lock_release(&lock);
    return loan;
}

// NULL where a sandbox would never let the stack be taken back.
static void *borrow(void) {
    int thread = process_thread_id();
    if (thread == 0 || !process_owns_memory() ||
        SYSTEM_CALL(SYS_tgkill, process_own_id(), thread, 0) != 0) {
        return NULL;
    }
    Loan *loan = take_returned();
    if (loan == NULL && (loan = new_loan()) == NULL) {
        return NULL;
    }
    lock_acquire(&lock);
    loan->thread = thread;
    loan->next = outstanding;
    outstanding = loan;
    lock_release(&lock);
    return loan->stack;
}

void signal_stack_borrow(void) {
    static THREAD_LOCAL bool is_borrowing; // a handler's first malloc may come here again
    stack_t present = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &present);
    if ((present.ss_flags & SS_DISABLE) == 0 || is_borrowing) {
        return;
    }
    is_borrowing = true;
    own_stack = own_stack != NULL ? own_stack : borrow();
    is_borrowing = false;
    if (own_stack != NULL) {
        SYSTEM_CALL(SYS_sigaltstack, (&(stack_t){.ss_sp = own_stack, .ss_size = STACK_SIZE}), NULL);
    }
}

Range signal_stack_of_thread(void) {
    uintptr_t start = (uintptr_t)own_stack;
    return (Range){start, start != 0 ? start + STACK_SIZE : 0};
}

void signal_stack_lend(Thread *thread) {
    signal_stack_borrow();
    thread->signal_stack = signal_stack_of_thread();
}

void signal_stack_take_back(Thread *thread) {
    thread->signal_stack = (Range){0};
}

bool signal_stack_is_lent(const stack_t *stack) {
    return own_stack != NULL && stack->ss_sp == own_stack;
}

static bool holds(const stack_t *stack, uintptr_t address) {
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

bool signal_stack_leave(SignalHandler *handler, const SignalAction *action, int number,
                        siginfo_t *info, ucontext_t *context) {
    const stack_t *stack = &context->uc_stack;
    bool has_switched = holds(stack, (uintptr_t)context) && !holds(stack, signal_frame_sp(context));
    if (has_switched && (signal_stack_is_lent(stack) || (action->flags & SA_ONSTACK) == 0)) {
        signal_frame_move(handler, number, info, context);
        return !pages_readable((uintptr_t)context); // a sandbox may forbid looking for room
    }
    return true;
}
