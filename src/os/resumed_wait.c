#include "os/resumed_wait.h"

#include <setjmp.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/call_shape.h"
#include "os/system_call.h"

// More than the frames between a Wait and the kernel take, and less than a signal's frame.
#define CALL_REACH 1024
#define HANDLER_ROOM (4 * KIB)

typedef struct {
    volatile bool is_unblocking; // a signal that was pending strikes before the call is made
    const ucontext_t *context;
    jmp_buf start;
} Wait;

// A handler that jumps out of the wait leaves this dangling, so only its value is trusted.
static THREAD_LOCAL Wait *volatile latest_wait;

// A request for a snapshot may strike the wait, and the signal that stops threads may strike that.
static bool has_room_for_more_signals(const ucontext_t *context) {
    size_t room = (uintptr_t)context - (uintptr_t)context->uc_stack.ss_sp;
    size_t size = context->uc_stack.ss_size;
    return room < size && room >= 2 * (size - room + HANDLER_ROOM);
}

static bool may_run_handler(const ucontext_t *context) {
    SignalSet possible = ~(signal_frame_mask(context) | signals_own() | SIGNAL_FAULTS);
    for (; possible != 0; possible &= possible - 1) {
        if (signal_reaches_program(__builtin_ctzll(possible) + 1)) {
            return true;
        }
    }
    return false;
}

// Signals are unblocked for the wait, so that those which kill or stop the process still do.
SLOW_PATH static long wait_out(const ucontext_t *context) {
    Wait wait = {.context = context};
    int saved_errno = errno;
    _setjmp(wait.start);
    wait.is_unblocking = true;
    latest_wait = &wait;
    signals_restore(signal_frame_mask(context));
    wait.is_unblocking = false;
    long result = SYSTEM_CALL(SYS_restart_syscall);
    signals_block_all();
    latest_wait = NULL;
    errno = saved_errno;
    return result;
}

bool resumed_wait_finish(ucontext_t *context, const KernelCall *call) {
    // After any other call, restart_syscall might take up some earlier one.
    if (!call_keeps_deadline(call->number) || !system_call_allowed(SYS_restart_syscall) ||
        !has_room_for_more_signals(context) || may_run_handler(context)) {
        return false;
    }
    signal_frame_end_call(context, call, wait_out(context));
    return true;
}

static Wait *struck_wait(const ucontext_t *context) {
    Wait *wait = latest_wait;
    return (uintptr_t)wait - signal_frame_sp(context) < CALL_REACH ? wait : NULL;
}

void resumed_wait_go_back(const ucontext_t *context) {
    Wait *wait = struck_wait(context);
    KernelCall call;
    long result;
    if (wait != NULL && (wait->is_unblocking ||
                         (signal_frame_read_call(context, &call, &result) == STRUCK_AT_RETURN &&
                          result == -EINTR))) {
        _longjmp(wait->start, 1);
    }
}

const ucontext_t *resumed_wait_program_context(const ucontext_t *context) {
    const Wait *wait = struck_wait(context);
    return wait != NULL ? wait->context : context;
}
