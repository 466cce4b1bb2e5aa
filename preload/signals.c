// The calls that set and show signal actions. The program sees what it would without Puddle.
#include <signal.h>
#include <string.h>

#include "interpose.h"
#include "os/signal_stack.h"
#include "process/handlers.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    int result = NEXT(sigaction)(number, action, old);
    const SignalAction *hidden =
        result == 0 && old != NULL ? handlers_hidden_action(number, old->sa_handler) : NULL;
    if (hidden != NULL) {
        old->sa_handler = hidden->plain_handler;
        old->sa_flags = (int)hidden->flags;
        old->sa_restorer = hidden->restorer;
        memcpy(&old->sa_mask, &hidden->mask, sizeof hidden->mask);
    }
    if (result == 0 && action != NULL) {
        handlers_review(number);
    }
    return result;
}

static sighandler_t after_setting(int number, sighandler_t old) {
    const SignalAction *hidden = handlers_hidden_action(number, old);
    old = hidden != NULL ? hidden->plain_handler : old;
    handlers_review(number);
    return old;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    return after_setting(number, NEXT(signal)(number, handler));
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) {
    return after_setting(number, NEXT(sysv_signal)(number, handler));
}

EXPORT sighandler_t sigset(int number, sighandler_t handler) {
    return after_setting(number, NEXT(sigset)(number, handler));
}

// libc's siginterrupt changes one flag of the action that it finds, which must be the program's.
EXPORT int siginterrupt(int number, int interrupts) {
    handlers_withdraw(number);
    int result = NEXT(siginterrupt)(number, interrupts);
    handlers_review(number);
    return result;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    return signal_stack_set(stack, old, NEXT(sigaltstack));
}

EXPORT_ALIAS(__sigaction, sigaction);
EXPORT_ALIAS(bsd_signal, signal);
EXPORT_ALIAS(ssignal, signal);
EXPORT_ALIAS(__sysv_signal, sysv_signal);

// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
