#include "os/signal_stack.h"

#include <sys/auxv.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/arch.h"
#include "os/own_memory.h"
#include "os/process.h"
#include "os/signal_frame.h"
#include "os/system_call.h"

// A large stack costs only addresses. Go runs its handlers on this one, and so does a signal that
// strikes one of Puddle's handlers.
#define STACK_SIZE (256 * KIB)
#define FIRST_SWEEP 8
#define HANDLER_ROOM (2 * KIB) // what Puddle's handlers use, at most, below the kernel's frame
#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

// The usual size of a stack, and the largest frame of a kernel that does not say. AMX has a larger
// one, but a program must ask for that.
#ifdef __aarch64__
#define USUAL_SIZE (16 * KIB)
#define UNSTATED_FRAME_SIZE (5 * KIB)
#else
#define USUAL_SIZE (8 * KIB)
#define UNSTATED_FRAME_SIZE 3632
#endif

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
static THREAD_LOCAL stack_t small_stack; // the program's, if the lent one stands in for it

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
    void *stack = loan != NULL ? own_reserve(STACK_SIZE) : NULL;
    if (stack == NULL) {
        own_release(loan, sizeof *loan);
        return NULL;
    }
    loan->stack = stack;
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
    loan = loan != NULL ? loan : new_loan();
    if (loan == NULL) {
        return NULL;
    }
    lock_acquire(&lock);
    loan->thread = thread;
    loan->next = outstanding;
    outstanding = loan;
    lock_release(&lock);
    return loan->stack;
}

static void install_own(void *) {
    SYSTEM_CALL(SYS_sigaltstack, (&(stack_t){.ss_sp = own_stack, .ss_size = STACK_SIZE}), NULL);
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
        install_own(NULL);
    }
}

Range signal_stack_around(uintptr_t address) {
    uintptr_t start = (uintptr_t)own_stack; // which a fork child has no loan for
    for (const Loan *loan = outstanding; loan != NULL && address - start >= STACK_SIZE;
         loan = loan->next) {
        start = (uintptr_t)loan->stack;
    }
    return start != 0 && address - start < STACK_SIZE ? (Range){start, start + STACK_SIZE}
                                                      : (Range){0};
}

void signal_stack_each_borrower(void (*visit)(int thread, void *context), void *context) {
    for (const Loan *loan = LOAD_ACQUIRE(outstanding); loan != NULL;
         loan = LOAD_ACQUIRE(loan->next)) {
        visit(loan->thread, context);
    }
}

static bool is_lent(const stack_t *stack) {
    return own_stack != NULL && stack->ss_sp == own_stack;
}

static bool is_too_small(const stack_t *stack) {
    int saved_errno = errno;
    size_t frame_size = getauxval(AT_MINSIGSTKSZ);
    errno = saved_errno;
    return stack->ss_size <
           MIN((frame_size != 0 ? frame_size : UNSTATED_FRAME_SIZE) + HANDLER_ROOM, USUAL_SIZE);
}

int signal_stack_set(const stack_t *stack, stack_t *old, typeof(sigaltstack) *next) {
    stack_t before;
    int result = next(stack, old != NULL ? &before : NULL);
    if (result != 0) {
        return result;
    }
    stack_t given = stack != NULL ? *stack : (stack_t){0}; // `old` may be the same
    if (old != NULL && !is_lent(&before)) {
        *old = before;
    } else if (old != NULL) {
        *old = small_stack;
        old->ss_flags = small_stack.ss_sp != NULL ? before.ss_flags : SS_DISABLE;
    }
    if (stack != NULL && own_stack != NULL) {
        bool is_disabling = (given.ss_flags & SS_DISABLE) != 0;
        small_stack = !is_disabling && is_too_small(&given) ? given : (stack_t){0};
        if (is_disabling || small_stack.ss_sp != NULL) {
            install_own(NULL);
        }
    }
    return 0;
}

// The kernel lets a thread change its alternate stack only from outside it.
void signal_stack_prepare_for_death(void) {
    stack_t present = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &present);
    if (own_stack != NULL && (present.ss_flags & SS_ONSTACK) != 0 && !is_lent(&present)) {
        SignalSet before = signals_block_all();
        arch_call_on_stack(NULL, install_own, (char *)own_stack + STACK_SIZE);
        signals_restore(before);
    }
}

bool signal_stack_leave(SignalHandler *handler, const SignalAction *action, int number,
                        siginfo_t *info, ucontext_t *context) {
    bool has_alternate_stack = !is_lent(&context->uc_stack) || small_stack.ss_sp != NULL;
    if (signal_frame_has_switched_stack(context) &&
        (!has_alternate_stack || (action->flags & SA_ONSTACK) == 0)) {
        signal_frame_move(handler, number, info, context);
        return !pages_readable((uintptr_t)context); // a sandbox may forbid looking for room
    }
    return true;
}
