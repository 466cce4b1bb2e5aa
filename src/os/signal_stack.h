// An alternate signal stack for each thread that has none, so that a stack overflow is reported and
// a small stack need not hold the frames of Puddle's signals. The program does not see it, and its
// handlers are moved off it: see signal_stack_leave.
#pragma once

#include <signal.h>

#include "os/pages.h"
#include "os/signals.h"

// Gives the calling thread its stack, unless the program has given it one. May be repeated. The
// stack serves another thread once this one is gone.
void signal_stack_borrow(void);

// The lent stack that holds `address`, or an empty range. The other threads must hold still.
Range signal_stack_around(uintptr_t address);

// Calls `visit` with the id of each thread that was lent a stack, and may since have gone. It takes
// no lock, and may miss some unless the other threads hold still.
void signal_stack_each_borrower(void (*visit)(int thread, void *context), void *context);

// sigaltstack, as the program should see it; `next` is libc's. A stack of the program's that is too
// small for Puddle's handlers is only shown to it, and the lent one serves.
int signal_stack_set(const stack_t *stack, stack_t *old, typeof(sigaltstack) *next);

// For a thread that is about to die by a signal. If it runs on the program's alternate stack, which
// may have no room for a second frame, the lent one takes over.
void signal_stack_prepare_for_death(void);

// For a handler of Puddle's that the kernel has entered. If the program's `action` would run on
// another stack without Puddle, this enters `handler` there. It returns true if this stack is the
// right one, and false if the right one has no room.
bool signal_stack_leave(SignalHandler *handler, const SignalAction *action, int number,
                        siginfo_t *info, ucontext_t *context);
