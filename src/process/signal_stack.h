// An alternate signal stack for each thread that has none, so that a stack overflow is reported and
// a small stack need not hold a signal frame. The program does not see it.
#pragma once

#include <signal.h>

#include "core/thread.h"

// Both act on the calling thread, whose Thread this is.
void signal_stack_lend(Thread *thread);
void signal_stack_take_back(const Thread *thread);

bool signal_stack_is_lent(const stack_t *stack);
