#include "runtime/handlers.h"

#include <errno.h>
#include <stdlib.h>

#include "core/guard.h"
#include "log/run.h"
#include "options/active.h"
#include "os/process.h"
#include "os/system_call.h"
#include "runtime/ending.h"
#include "runtime/snapshots.h"
#include "trace/unwind.h"

#define ABORT_REACH 5 // frames between abort and its signal
#define BIT(number) ((SignalSet)1 << ((number)-1))
#define FAULTS (BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL))
#define DEADLY                                                                                     \
    (FAULTS | BIT(SIGHUP) | BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGTRAP) | BIT(SIGABRT) |             \
     BIT(SIGUSR1) | BIT(SIGUSR2) | BIT(SIGPIPE) | BIT(SIGALRM) | BIT(SIGTERM) | BIT(SIGXCPU) |     \
     BIT(SIGXFSZ) | BIT(SIGSYS))

static SignalAction hidden[NSIG];
static SignalSet watched;

static bool is_snapshot_signal(int number) {
    return (uint64_t)number == active_options.snapshot_signal;
}

// The signal is blocked until this handler returns, so it strikes where the first one did, and a
// core dump shows that place.
static void die(int number, siginfo_t *info, ucontext_t *context) {
    ending_by_signal(info, context);
    bool is_default = signal_set_action(number, &(SignalAction){.plain_handler = SIG_DFL});
    bool will_recur = (BIT(number) & FAULTS) != 0 && info->si_code > 0;
    if (is_default && (SYSTEM_CALL(SYS_tgkill, process_id(), process_thread_id(), number) == 0 ||
                       SYSTEM_CALL(SYS_kill, process_id(), number) == 0)) {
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

static void install(int number, const SignalAction *action);

static void on_signal(int number, siginfo_t *info, void *context) {
    SignalAction action = hidden[number];
    int saved_errno = errno;
    if (signal_is_caught(&action) && (action.flags & SA_RESETHAND) != 0 && run_is_this_process()) {
        SignalAction reset = action;
        reset.plain_handler = SIG_DFL;
        install(number, &reset);
    }
    if (is_snapshot_signal(number)) {
        snapshots_take_at_signal(context);
    } else if ((number == SIGSEGV && info->si_code > 0 &&
                guard_explain_fault((uintptr_t)info->si_addr, context)) ||
               !signal_is_caught(&action)) {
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
    if (is_snapshot_signal(number)) {
        return true;
    }
    if (signal_is_caught(action)) {
        return (action->flags & SA_RESETHAND) != 0 || number == SIGABRT ||
               (number == SIGSEGV && active_options.guard.enabled);
    }
    // The kernel drops any other signal that the first process of a namespace leaves at its default.
    return action->plain_handler == SIG_DFL && (run.pid != 1 || (BIT(number) & FAULTS) != 0);
}

static void install(int number, const SignalAction *action) {
    hidden[number] = *action;
    if (!needs_stand_in(number, action)) {
        signal_set_action(number, action);
    } else if (signal_is_caught(action)) {
        signal_catch(number, on_signal, action->flags, action->mask);
    } else {
        signal_catch(number, on_signal, SA_ONSTACK | SA_RESTART, ~BIT(SIGNAL_STOP_THREAD));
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

void handlers_start(void) {
    uint64_t chosen = active_options.snapshot_signal;
    watched = run.is_silent ? 0 : DEADLY | (chosen != 0 ? BIT(chosen) : 0);
    for (SignalSet rest = watched; rest != 0; rest &= rest - 1) {
        review(__builtin_ctzll(rest) + 1);
    }
}

// A vfork child has actions of its own, but shares the table.
void handlers_review(int number) {
    if (number > 0 && number < NSIG && (watched & BIT(number)) != 0 && run_is_this_process()) {
        review(number);
    }
}

const SignalAction *handlers_hidden_action(int number, void (*handler)(int)) {
    return (SignalAction){.plain_handler = handler}.handler == on_signal ? &hidden[number] : NULL;
}
