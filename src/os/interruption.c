#include "os/interruption.h"

#include <linux/futex.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/blocking_call.h"
#include "os/detour.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/resumed_wait.h"
#include "os/system_call.h"

#define YIELD_STEP MILLISECOND
#define YIELD_STEPS 50

typedef enum { DUE_NONE, DUE_RESTARTING, DUE_INTERRUPTING } Due;

// Whether a handler of the program's will run as soon as this one returns.
static Due due_signals(const ucontext_t *context) {
    Due due = DUE_NONE;
    SignalSet unblocked = signals_pending() & ~signal_frame_mask(context);
    for (SignalSet rest = unblocked & ~signals_own(); rest != 0; rest &= rest - 1) {
        SignalAction action;
        if (signal_get_action(__builtin_ctzll(rest) + 1, &action) && signal_is_caught(&action)) {
            due = MAX(due, (action.flags & SA_RESTART) != 0 ? DUE_RESTARTING : DUE_INTERRUPTING);
        }
    }
    return due;
}

// A signal for the whole process is pending on every stopped thread. The kernel would have offered
// it to the main thread first, so the others give that time to take it.
static Due due_after_main_thread(const ucontext_t *context) {
    Due due = due_signals(context);
    int thread = due != DUE_NONE ? process_thread_id() : 0;
    // The threads give up at different times, so that only one of them takes the signal.
    int steps = thread == process_own_id() ? 0 : YIELD_STEPS + thread % YIELD_STEPS;
    for (uint32_t never_woken = 0; due != DUE_NONE && steps > 0; steps--) {
        futex_wait(&never_woken, 0, YIELD_STEP);
        due = due_signals(context);
    }
    return due;
}

// The calls that a handler interrupts only if it lacks SA_RESTART.
static bool is_restartable_wait(const KernelCall *call) {
    long operation = call->arguments[1] & FUTEX_CMD_MASK;
    switch (call->number) {
    case SYS_futex:
        return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    case SYS_fcntl:
    case SYS_flock:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
    case SYS_openat:
    case SYS_wait4:
    case SYS_waitid:
        return true;
    default:
        return call_shape_is_on_socket(call_shape_of(call->number, call->arguments));
    }
}

// A sender that looks while the thread is still on its way back into a call sees none.
static THREAD_LOCAL CallSighting last_repeated;

static bool recover_call(KernelCall *call, siginfo_t *info) {
    return signal_frame_recognise_call(call, *interruption_sighting_in(info)) ||
           signal_frame_recognise_call(call, last_repeated) || signal_frame_decode_call(call);
}

// Takes up a call that did not come through os/blocking_call.h, in the most exact way that is open.
// `deadline` is 0 unless an earlier signal has struck the same call.
static void take_up(ucontext_t *context, const KernelCall *call, uint64_t deadline) {
    last_repeated = signal_frame_sighting_of(*call);
    bool has_timeout =
        call_shape_has_timeout(call_shape_of(call->number, call->arguments), call->arguments);
    if (deadline == 0 && has_timeout && resumed_wait_finish(context, call)) {
        return;
    }
    if (!detour_enter(context, call, deadline)) {
        signal_frame_repeat_call(context, call);
    }
}

bool interruption_undo(ucontext_t *context, siginfo_t *info) {
    resumed_wait_go_back(context);
    Due due = due_after_main_thread(context);
    KernelCall call;
    uint64_t deadline;
    if (detour_leave(context, &call, &deadline)) {
        if (due == DUE_NONE) {
            take_up(context, &call, deadline);
        }
        return true;
    }
    long result;
    Struck struck = signal_frame_read_call(context, &call, &result);
    if (struck == STRUCK_AT_RESTART && due == DUE_INTERRUPTING && is_restartable_wait(&call)) {
        signal_frame_end_call(context, &call, -EINTR);
    }
    if (struck != STRUCK_AT_RETURN) {
        return true;
    }
    if (blocking_call_is_at(call.sp)) {
        blocking_call_excuse(due == DUE_NONE && (result == -EINTR || result > 0) ? result : 0);
        return true;
    }
    if (result != -EINTR || due != DUE_NONE) {
        return true;
    }
    // An interrupted close() has done its work, and must not be repeated.
    if (!recover_call(&call, info) || call.number == SYS_close) {
        return false;
    }
    take_up(context, &call, 0);
    return true;
}
