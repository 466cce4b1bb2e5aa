#include "process/handlers.h"

#include <errno.h>

#include "core/guard.h"
#include "options/active.h"
#include "os/arch.h"
#include "os/emulator.h"
#include "os/interruption.h"
#include "os/patience.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "os/signal_stack.h"
#include "os/system_call.h"
#include "process/ending.h"
#include "reporting/run.h"
#include "reporting/snapshots.h"
#include "trace/exports.h"
#include "trace/unwind.h"

#define ABORT_REACH 5 // frames between abort and its signal
#define CATCHABLE                                                                                  \
    ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP) | signal_bit(SIGNAL_REQUEST) |                     \
      signal_bit(SIGNAL_STOP_THREAD))
#define HARMLESS_BY_DEFAULT                                                                        \
    (signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) |       \
     signal_bit(SIGTTOU) | signal_bit(SIGURG) | signal_bit(SIGWINCH))

static SignalAction hidden[NSIG];
static bool has_started;
static bool may_make_calls; // those that can_die_properly asks about, on every thread

// Go finds the lent stack by a raw call and adopts it. Handlers must then stay there, since Go's
// own stacks have no room for them.
static bool may_have_go;

static bool is_among(SignalSet set, int number) {
    return (set & signal_bit(number)) != 0;
}

static bool is_snapshot_signal(int number) {
    return (uint64_t)number == active_options.snapshot_signal;
}

// With its own details if possible, for the core dump and the debugger.
static bool send_again(int number, siginfo_t *info) {
    int pid = process_id();
    int thread = process_thread_id();
    return pid != 0 && ((kernel_traits()->can_resend_faults &&
                         SYSTEM_CALL(SYS_rt_tgsigqueueinfo, pid, thread, number, info) == 0) ||
                        SYSTEM_CALL(SYS_tgkill, pid, thread, number) == 0 ||
                        SYSTEM_CALL(SYS_kill, pid, number) == 0);
}

// A sandbox must leave a way to restore a default action, to send its signal, and to return.
static bool can_die_properly(void) {
    return sandbox_allows_every_thread(SYS_rt_sigaction) &&
           sandbox_allows_every_thread(SYS_getpid) &&
           sandbox_allows_every_thread(SYS_rt_sigreturn) &&
           (sandbox_allows_every_thread(SYS_kill) ||
            (sandbox_allows_every_thread(SYS_gettid) && sandbox_allows_every_thread(SYS_tgkill)));
}

// A fault kills if its signal is blocked, as it is in its handler. That takes no system call.
static void fault_again(int number, const siginfo_t *info) {
    volatile int zero = 0;
    if (number == SIGSEGV) {
        *(volatile char *)(uintptr_t)zero = 0; // NOLINT(clang-analyzer-core.NullDereference)
    } else if (number == SIGBUS && info->si_code > 0) {
        (void)*(const volatile char *)info->si_addr;
    } else if (number == SIGFPE) {
        zero = number / zero; // NOLINT(clang-analyzer-core.DivideZero)
    } else if (number == SIGILL) {
        __asm__ volatile(".long 0x0B0F"); // undefined on both processors
    }
}

// The signal is blocked until this handler returns, so it strikes where the first one did, and a
// core dump shows that place.
static void die(int number, siginfo_t *info, ucontext_t *context) {
    patience_note_ending(number);
    ending_by_signal(info, context);
    bool can_return = system_call_allowed(SYS_rt_sigreturn);
    if (can_return && signal_set_action(number, &(SignalAction){.plain_handler = SIG_DFL}) &&
        send_again(number, info)) {
        sigdelset(&context->uc_sigmask, number);
    } else if (can_return && is_among(SIGNAL_FAULTS, number) && info->si_code > 0) {
        sigaddset(&context->uc_sigmask, number); // the instruction will fault again
    } else {
        fault_again(number, info);
        SYSTEM_CALL(SYS_exit_group, 128 + number);
    }
}

// Once a handler returns into abort, libc restores the default action unseen.
SLOW_PATH static bool was_raised_by_abort(const ucontext_t *context) {
    uintptr_t abort_address = (uintptr_t)exports_next("abort");
    StackReader reader = {0};
    Unwinder unwinder;
    unwinder_start_at_signal(&unwinder, &reader, context);
    for (int i = 0; i < ABORT_REACH && unwinder_step(&unwinder) == UNWIND_STEPPED; i++) {
        if (unwinder.function == abort_address) {
            return true;
        }
    }
    return false;
}

// Logs a fault on a guard page, which kills whatever the action is. No fault can be ignored.
static bool is_fatal(const SignalAction *action, const siginfo_t *info, ucontext_t *context) {
    if (info->si_signo == SIGSEGV && info->si_code > 0) {
        return guard_explain_fault((uintptr_t)info->si_addr, context) || !signal_is_caught(action);
    }
    return action->plain_handler == SIG_DFL;
}

static THREAD_LOCAL SignalHandler *abort_handler; // the program's, on its way to be run

static void forward_abort(int number, siginfo_t *info, void *context) {
    abort_handler(number, info, context);
    if (was_raised_by_abort(context)) {
        ending_by_signal(info, context);
    }
}

static void install(int number, const SignalAction *action);

// Does Puddle's part. Returns the handler that is still to be run, or NULL. `is_outermost` is false
// if a handler that took the stand-in's place by a raw call is passing the signal on.
SLOW_PATH static SignalHandler *stand_in(int number, siginfo_t *info, ucontext_t *context,
                                         bool is_outermost) {
    SignalAction action = hidden[number];
    int saved_errno = errno;
    if (signal_is_caught(&action) && (action.flags & SA_RESETHAND) != 0 && process_owns_memory()) {
        SignalAction reset = action;
        reset.plain_handler = SIG_DFL;
        install(number, &reset);
    }
    if (is_snapshot_signal(number)) {
        snapshots_take_at_signal(context);
        if (!signal_is_caught(&action)) {
            interruption_undo(context, info);
        }
    } else if (!is_among(HARMLESS_BY_DEFAULT, number) && is_fatal(&action, info, context)) {
        die(number, info, context);
        return NULL;
    }
    errno = saved_errno;
    if (!signal_is_caught(&action)) {
        return NULL;
    }
    SignalHandler *handler = action.handler;
    if (number == SIGABRT) {
        abort_handler = handler;
        handler = forward_abort;
    }
    if (is_outermost && !may_have_go &&
        !signal_stack_leave(handler, &action, number, info, context) && number == SIGSEGV &&
        info->si_code > 0) {
        die(number, info, context); // a stack overflow, which no handler would have seen
        return NULL;
    }
    return handler;
}

// The stand-in ends in a jump, so that the program's handler has all the stack that it would have
// alone. The kernel passes three arguments whatever the flags say, and some handlers rely on that.
static void on_signal(int number, siginfo_t *info, void *context) {
    uintptr_t caller = arch_plain_code_address((uintptr_t)__builtin_return_address(0));
    SignalHandler *handler =
        stand_in(number, info, context, caller == (uintptr_t)arch_signal_return);
    if (handler != NULL) {
        handler(number, info, context);
    }
}

// Go may be linked into any program, without symbols, but always sets this kind of action.
static bool may_be_set_by_go(const SignalAction *action) {
    const unsigned long flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    return (action->flags & flags) == flags && (action->mask & CATCHABLE) == CATCHABLE;
}

// Whether the stand-in has a report to make, which may end in passing the signal on.
static bool has_report_to_make(int number, const SignalAction *action) {
    if (run.is_silent || (!may_make_calls && !is_among(SIGNAL_FAULTS, number))) {
        return false;
    }
    if (is_snapshot_signal(number) || (number == SIGSEGV && active_options.guard.enabled)) {
        return true;
    }
    if (is_among(HARMLESS_BY_DEFAULT, number)) {
        return false;
    }
    if (signal_is_caught(action)) {
        return may_make_calls && ((action->flags & SA_RESETHAND) != 0 || number == SIGABRT);
    }
    // The kernel drops any other signal that the first process of a namespace leaves at its
    // default.
    return action->plain_handler == SIG_DFL &&
           (process_own_id() != 1 || is_among(SIGNAL_FAULTS, number));
}

static bool needs_stand_in(int number, const SignalAction *action) {
    return has_report_to_make(number, action) ||
           (signal_is_caught(action) && (action->flags & SA_ONSTACK) != 0 && !may_have_go);
}

static void install(int number, const SignalAction *action) {
    hidden[number] = *action;
    if (is_snapshot_signal(number)) {
        signal_claim(number, !signal_is_caught(action));
    }
    if (!needs_stand_in(number, action)) {
        signal_set_action(number, action);
    } else if (signal_is_caught(action)) {
        signal_catch(number, on_signal, action->flags, action->mask);
    } else {
        signal_catch(number, on_signal, SA_ONSTACK | SA_RESTART, SIGNAL_MASK_OF_OWN_HANDLER);
    }
}

static void review(int number) {
    SignalAction found;
    if (!signal_get_action(number, &found)) {
        return;
    }
    if (found.handler != on_signal && may_be_set_by_go(&found)) {
        may_have_go = true;
    }
    if (found.handler != on_signal && needs_stand_in(number, &found)) {
        install(number, &found);
    } else if (found.handler == on_signal && !needs_stand_in(number, &hidden[number])) {
        install(number, &hidden[number]);
    }
}

static void review_all(void) {
    for (SignalSet rest = CATCHABLE; rest != 0; rest &= rest - 1) {
        review(__builtin_ctzll(rest) + 1);
    }
}

void handlers_start(void) {
    has_started = true;
    may_make_calls = can_die_properly();
    review_all();
}

void handlers_stop(void) {
    may_make_calls = false;
    review_all();
}

// A vfork child has actions of its own, but shares the table.
static bool is_watched(int number) {
    return has_started && number > 0 && number < NSIG && is_among(CATCHABLE, number) &&
           process_owns_memory();
}

void handlers_withdraw(int number) {
    SignalAction found;
    if (is_watched(number) && signal_get_action(number, &found) && found.handler == on_signal) {
        signal_set_action(number, &hidden[number]);
    }
}

void handlers_review(int number) {
    if (is_watched(number)) {
        review(number);
    }
}

void handlers_expect_abort(void) {
    SignalAction found;
    if (!is_watched(SIGABRT) || !signal_get_action(SIGABRT, &found)) {
        return;
    }
    if (!signal_is_caught(found.handler == on_signal ? &hidden[SIGABRT] : &found)) {
        install(SIGABRT, &(SignalAction){.plain_handler = SIG_DFL});
        signal_stack_prepare_for_death();
    }
}

const SignalAction *handlers_hidden_action(int number, void (*handler)(int)) {
    return (SignalAction){.plain_handler = handler}.handler == on_signal ? &hidden[number] : NULL;
}
