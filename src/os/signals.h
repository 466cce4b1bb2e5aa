// Signals as the kernel sees them, beneath libc, which hides the two that it keeps for itself.
#pragma once

#include <signal.h>
#include <stdint.h>

// libc lets no program block or handle these, and its own handlers ignore what it did not send.
#define SIGNAL_REQUEST 32
#define SIGNAL_STOP_THREAD 33

typedef uint64_t SignalSet;
typedef void SignalHandler(int number, siginfo_t *info, void *context);

typedef struct {
    union {
        SignalHandler *handler;
        void (*plain_handler)(int number); // or SIG_DFL or SIG_IGN
    };
    unsigned long flags;
    void (*restorer)(void);
    SignalSet mask;
} SignalAction;

static inline SignalSet signal_bit(int number) {
    return (SignalSet)1 << (number - 1);
}

#define SIGNAL_FAULTS                                                                              \
    (signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGILL))

static inline bool signal_is_caught(const SignalAction *action) {
    return action->plain_handler != SIG_DFL && action->plain_handler != SIG_IGN;
}

bool signal_get_action(int number, SignalAction *action);
bool signal_set_action(int number, const SignalAction *action);

// Installs `handler` with SA_SIGINFO and the given flags and mask, unless a sandbox would not let
// it return.
bool signal_catch(int number, SignalHandler *handler, unsigned long flags, SignalSet mask);

// The mask for a handler that is Puddle's alone, and runs none of the program's.
#define SIGNAL_MASK_OF_OWN_HANDLER (~signal_bit(SIGNAL_STOP_THREAD))

// True if the signal would run a handler of the program's. One of Puddle's that stands in for the
// default action does not count.
bool signal_reaches_program(int number);

// Runs another party's action for a signal, if it is a function.
void signal_forward(const SignalAction *action, int number, siginfo_t *info, void *context);

// Both return the mask to restore.
SignalSet signals_block_all(void);
SignalSet signals_block_only(SignalSet blocked);
void signals_restore(SignalSet mask);

// The blocked signals that wait for this thread or its process.
SignalSet signals_pending(void);

// The signals that are meant for Puddle alone: the two above, and any that it has since claimed.
SignalSet signals_own(void);
void signal_claim(int number, bool is_own);

void signal_discard_pending(int number);
