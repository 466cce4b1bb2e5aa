// An alternate signal stack for each thread that has none, so that a stack overflow is reported and
// a small stack need not hold the frames of Puddle's signals. The program does not see it, and its
// handlers are moved off it: see signal_stack_leave.
#pragma once

#include <signal.h>

#include "core/thread.h"
#include "os/signals.h"

// Gives the calling thread its stack, unless the program has given it one. May be repeated. The
// stack serves another thread once this one is gone.
void signal_stack_borrow(void);

// Do the same for the thread whose Thread this is, and keep its stack where the scan finds it.
void signal_stack_lend(Thread *thread);
void signal_stack_take_back(Thread *thread);

// The calling thread's; empty if it was never lent one.
Range signal_stack_of_thread(void);

bool signal_stack_is_lent(const stack_t *stack);

// For a handler of Puddle's that the kernel has entered. If the program's `action` would run on
// another stack without Puddle, this enters `handler` there. It returns true if this stack is the
// right one, and false if the right one has no room.
bool signal_stack_leave(SignalHandler *handler, const SignalAction *action, int number,
                        siginfo_t *info, ucontext_t *context);
