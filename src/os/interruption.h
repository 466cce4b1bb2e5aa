// Undoes what one of Puddle's signals did to the system call that it struck. The call goes on,
// unless a signal of the program's has come meanwhile and would have cut it short anyway.
#pragma once

#include <stddef.h>

#include "os/signal_frame.h"

// The sender of a queued signal may say which call it saw the thread in, since the handler cannot
// always tell. The kernel carries these bytes after the signal's value. Other signals have zeros.
static inline CallSighting *interruption_sighting_in(siginfo_t *info) {
    return (CallSighting *)((char *)info + offsetof(siginfo_t, si_value) + sizeof info->si_value);
}

// Call last in the handler, with the program's signals blocked. False if the program will see an
// EINTR. It may wait out the call, or not return: os/resumed_wait.h.
bool interruption_undo(ucontext_t *context, siginfo_t *info);
