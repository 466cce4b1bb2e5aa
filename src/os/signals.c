#include "os/signals.h"

#include <time.h>

#include "base/compiler.h"
#include "os/arch.h"
#include "os/sandbox.h"
#include "os/system_call.h"

#define KERNEL_SA_RESTORER 0x04000000UL

static SignalSet claimed;

bool signal_get_action(int number, SignalAction *action) {
    *action = (SignalAction){0};
    return SYSTEM_CALL(SYS_rt_sigaction, number, NULL, action, sizeof(SignalSet)) == 0;
}

bool signal_set_action(int number, const SignalAction *action) {
    return SYSTEM_CALL(SYS_rt_sigaction, number, action, NULL, sizeof(SignalSet)) == 0;
}

bool signal_catch(int number, SignalHandler *handler, unsigned long flags, SignalSet mask) {
    return sandbox_allows_every_thread(SYS_rt_sigreturn) &&
           signal_set_action(number,
                             &(SignalAction){.handler = handler,
                                             .flags = flags | SA_SIGINFO | KERNEL_SA_RESTORER,
                                             .restorer = arch_signal_return,
                                             .mask = mask});
}

// libc lets no program put only one of its two signals in a mask.
bool signal_reaches_program(int number) {
    const SignalSet libcs = signal_bit(SIGNAL_REQUEST) | signal_bit(SIGNAL_STOP_THREAD);
    SignalAction action;
    return !signal_get_action(number, &action) ||
           (signal_is_caught(&action) &&
            (action.restorer != arch_signal_return ||
             (action.mask & libcs) != (SIGNAL_MASK_OF_OWN_HANDLER & libcs)));
}

void signal_forward(const SignalAction *action, int number, siginfo_t *info, void *context) {
    // The kernel passes all three arguments whatever the flags say, and some handlers rely on it.
    if (signal_is_caught(action)) {
        action->handler(number, info, context);
    }
}

SignalSet signals_block_only(SignalSet blocked) {
    SignalSet before = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, &before, sizeof blocked);
    return before;
}

SignalSet signals_block_all(void) {
    return signals_block_only(~(SignalSet)0);
}

void signals_restore(SignalSet mask) {
    signals_block_only(mask);
}

SignalSet signals_pending(void) {
    SignalSet pending = 0;
    SYSTEM_CALL(SYS_rt_sigpending, &pending, sizeof pending);
    return pending;
}

SignalSet signals_own(void) {
    return signal_bit(SIGNAL_REQUEST) | signal_bit(SIGNAL_STOP_THREAD) | LOAD_RELAXED(claimed);
}

void signal_claim(int number, bool is_own) {
    SignalSet others = LOAD_RELAXED(claimed) & ~signal_bit(number);
    STORE_RELAXED(claimed, others | (is_own ? signal_bit(number) : 0));
}

void signal_discard_pending(int number) {
    SignalSet one = signal_bit(number);
    SYSTEM_CALL(SYS_rt_sigtimedwait, &one, NULL, &(struct timespec){0}, sizeof one);
}
