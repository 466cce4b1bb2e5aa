// Makes a timed call of the system call instruction again, with less time. The program expects its
// registers unchanged, so the handler cannot just shorten the limit in one of them. It returns to a
// few instructions of Puddle's instead, which make the call and then restore the registers. They
// take 256 bytes of the program's stack, as a function would, and so the program's own signals
// interrupt the call as they do alone.
//
// Only x86-64 has detours. On aarch64 the instruction leaves no register free for the way back.
#pragma once

#include "os/signal_frame.h"

// Makes the handler return into `call`, to wait until `deadline` on the monotonic clock. The kernel
// does not say how long a call has waited, so a `deadline` of 0 starts its limit afresh. False,
// with nothing changed, if the call has no such limit or a detour is not possible.
bool detour_enter(ucontext_t *context, const KernelCall *call, uint64_t deadline);

// If the signal cut a detour's call short, this makes `context` the program's own again, as if its
// call had just returned EINTR, and gives what detour_enter needs to go on. False otherwise.
bool detour_leave(ucontext_t *context, KernelCall *call, uint64_t *deadline);
