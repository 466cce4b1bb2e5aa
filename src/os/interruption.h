// Undoes what one of Puddle's signals did to the system call that it struck. The call goes on,
// unless a signal of the program's has come meanwhile and would have cut it short anyway.
#pragma once

#include "os/signal_frame.h"

// Call last in the handler, with the program's signals blocked. `witness` is the call that the
// thread was seen in before the signal was sent, or NULL. False if the program will see an EINTR.
bool interruption_undo(ucontext_t *context, const KernelCall *witness);
