// Undoes what one of Puddle's signals did to the system call that it struck. The call goes on,
// unless a signal of the program's has come meanwhile and would have cut it short anyway.
#pragma once

#include "os/signal_frame.h"

// What the sender of a signal knows.
typedef struct {
    KernelCall call;        // that the thread was seen in just before; zeroed if none
    bool is_process_ending; // so a call may as well start its time limit afresh
} SenderView;

// Call last in the handler, with the program's signals blocked. `sender` may be NULL. False if the
// program will see an EINTR. It may wait out the call, or not return: os/resumed_wait.h.
bool interruption_undo(ucontext_t *context, const SenderView *sender);
