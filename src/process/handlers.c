#include "process/handlers.h"

#include <errno.h>
#include <stdlib.h>

#include "core/guard.h"
#include "options/active.h"
#include "os/emulator.h"
#include "os/process.h"
#include "os/system_call.h"
#include "process/ending.h"
#include "reporting/run.h"
#include "reporting/snapshots.h"
#include "trace/unwind.h"

#define ABORT_REACH 5 // frames between abort and its signal
#define FAULTS (signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGILL))
#define DEADLY                                                                                     \
    (FAULTS | signal_bit(SIGHUP) | signal_bit(SIGINT) | signal_bit(SIGQUIT) |                      \
     signal_bit(SIGTRAP) | signal_bit(SIGABRT) | signal_bit(SIGUSR1) | signal_bit(SIGUSR2) |       \
     signal_bit(SIGPIPE) | signal_bit(SIGALRM) | signal_bit(SIGTERM) | signal_bit(SIGXCPU) |       \
     signal_bit(SIGXFSZ) | signal_bit(SIGSYS))

static SignalAction hidden[NSIG];
static SignalSet watched;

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
    return system_call_allowed(SYS_getpid) && system_call_allowed(SYS_rt_sigreturn) &&
           (system_call_allowed(SYS_kill) ||
            (system_call_allowed(SYS_gettid) && system_call_allowed(SYS_tgkill)));
}

// The signal is blocked until this handler returns, so it strikes where the first one did, and a
// core dump shows that place.
static void die(int number, siginfo_t *info, ucontext_t *context) {
    ending_by_signal(info, context);
    bool is_default = signal_set_action(number, &(SignalAction){.plain_handler = SIG_DFL});
    bool will_recur = (signal_bit(number) & FAULTS) != 0 && info->si_code > 0;
    if (is_default && send_again(number, info)) {
        sigdelset(&context->uc_sigmask, number);
    } else if (will_recur) {
        sigaddset(&context->uc_sigmask, number); // a fault that is blocked kills
    } else {
        SYSTEM_CALL(SYS_exit_group, 128 + number);
    }
}

// Once a handler returns into abort, libc restores the default action unseen.
static bool was_raised_by_abort(const ucontext_t *context) {
    StackReader reader = {0};
    Unwinder unwinder;
    unwinder_start_at_signal(&unwinder, &reader, context);
    for (int i = 0; i < ABORT_REACH && unwinder_step(&unwinder) == UNWIND_STEPPED; i++) {
        if (unwinder.function == (uintptr_t)abort) {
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

static void install(int number, const SignalAction *action);

static void on_signal(int number, siginfo_t *info, void *context) {
    SignalAction action = hidden[number];
    int saved_errno = errno;
    if (signal_is_caught(&action) && (action.flags & SA_RESETHAND) != 0 && process_owns_memory()) {
        SignalAction reset = action;
        reset.plain_handler = SIG_DFL;
        install(number, &reset);
    }
    if (is_snapshot_signal(number)) {
        snapshots_take_at_signal(context);
    } else if (is_fatal(&action, info, context)) {
        die(number, info, context);
        return;
    }
    errno = saved_errno;
    signal_forward(&action, number, info, context);
    if (number == SIGABRT && was_raised_by_abort(context)) {
        ending_by_signal(info, context);
    }
}

static bool needs_stand_in(int number, const SignalAction *action) {
    if (is_snapshot_signal(number) || (number == SIGSEGV && active_options.guard.enabled)) {
        return true;
    }
    if (signal_is_caught(action)) {
        return (action->flags & SA_RESETHAND) != 0 || number == SIGABRT;
    }
    // The kernel drops any other signal that the first process of a namespace leaves at its
    // default.
    return action->plain_handler == SIG_DFL &&
           (process_own_id() != 1 || (signal_bit(number) & FAULTS) != 0);
}

static void install(int number, const SignalAction *action) {
    hidden[number] = *action;
    if (!needs_stand_in(number, action)) {
        signal_set_action(number, action);
    } else if (signal_is_caught(action)) {
        signal_catch(number, on_signal, action->flags, action->mask);
    } else {
        signal_catch(number, on_signal, SA_ONSTACK | SA_RESTART, ~signal_bit(SIGNAL_STOP_THREAD));
    }
}

static void review(int number) {
    SignalAction found;
    if (!signal_get_action(number, &found)) {
        return;
    }
    if (found.handler != on_signal && needs_stand_in(number, &found)) {
        install(number, &found);
    } else if (found.handler == on_signal && !needs_stand_in(number, &hidden[number])) {
        install(number, &hidden[number]);
    }
}

static void withdraw(int number) {
    SignalAction found;
    if (signal_get_action(number, &found) && found.handler == on_signal) {
        signal_set_action(number, &hidden[number]);
    }
}

static void for_each_watched(void (*act)(int number)) {
    for (SignalSet rest = watched; rest != 0; rest &= rest - 1) {
        act(__builtin_ctzll(rest) + 1);
    }
}

void handlers_start(void) {
    uint64_t chosen = active_options.snapshot_signal;
    watched = run.is_silent || !can_die_properly()
                  ? 0
                  : DEADLY | (chosen != 0 ? signal_bit((int)chosen) : 0);
    for_each_watched(review);
}

void handlers_stop(void) {
    for_each_watched(withdraw);
}

// A vfork child has actions of its own, but shares the table.
static bool is_watched(int number) {
    return number > 0 && number < NSIG && (watched & signal_bit(number)) != 0 &&
           process_owns_memory();
}

void handlers_withdraw(int number) {
    if (is_watched(number)) {
        withdraw(number);
    }
}

void handlers_review(int number) {
    if (is_watched(number)) {
        review(number);
    }
}

const SignalAction *handlers_hidden_action(int number, void (*handler)(int)) {
    return (SignalAction){.plain_handler = handler}.handler == on_signal ? &hidden[number] : NULL;
}
