#include "os/interruption.h"

#include <linux/futex.h>

#include "base/numbers.h"
#include "os/blocking_call.h"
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
    case SYS_connect:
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

bool interruption_undo(ucontext_t *context, const SenderView *sender) {
    static const SenderView nobody;
    sender = sender != NULL ? sender : &nobody;
    resumed_wait_go_back(context);
    Due due = due_after_main_thread(context);
    KernelCall call;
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
    // The call did not come through os/blocking_call.h. An interrupted close() has done its work,
    // and must not be repeated.
    if (!signal_frame_recover_call(&call, &sender->call) || call.number == SYS_close) {
        return false;
    }
    // Repeating a call would start its time limit afresh.
    if (!sender->is_process_ending &&
        call_shape_has_timeout(call_shape_of(call.number, call.arguments), call.arguments)) {
        return resumed_wait_finish(context, &call);
    }
    signal_frame_repeat_call(context, &call);
    return true;
}
