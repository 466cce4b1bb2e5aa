// Finishes, inside one of Puddle's handlers, a timed wait that the program made by the system call
// instruction. Only the kernel knows that wait's deadline. It keeps it for restart_syscall, but
// forgets it when any handler returns, so the rest of the wait must come before that.
#pragma once

#include "os/signal_frame.h"

// Waits out `call`, which the signal cut short, and makes the handler return its result. False if
// the kernel keeps no deadline for such a call, or if a handler of the program's could run on this
// thread meanwhile, since it would find itself on the wrong stack.
bool resumed_wait_finish(ucontext_t *context, const KernelCall *call);

// For the end of a later handler. If its signal struck such a wait, this jumps back into the wait,
// so that the handler never returns.
void resumed_wait_go_back(const ucontext_t *context);

// Where the program stands: `context`, or if that is in such a wait, the call that is being
// finished.
const ucontext_t *resumed_wait_program_context(const ucontext_t *context);
