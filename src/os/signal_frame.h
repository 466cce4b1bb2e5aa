// What a handler can read and change in the frame that the kernel built for it, on each processor.
#pragma once

#include <stdint.h>
#include <ucontext.h>

#include "os/signals.h"

#define CALL_ARGUMENT_COUNT 6

// A system call, and the place in the program where it returns to.
typedef struct {
    long number;
    long arguments[CALL_ARGUMENT_COUNT];
    uintptr_t sp;
    uintptr_t pc;
} KernelCall;

typedef enum {
    STRUCK_ELSEWHERE,
    STRUCK_AT_RESTART, // the kernel will make the call again when the handler returns
    STRUCK_AT_RETURN,
} Struck;

// The signals that were blocked where this one struck.
static inline SignalSet signal_frame_mask(const ucontext_t *context) {
    return context->uc_sigmask.__val[0];
}

uintptr_t signal_frame_sp(const ucontext_t *context);

// Where the signal struck, and the call there. At a return, the call's `result` has overwritten its
// number on x86-64, and its first argument on aarch64.
Struck signal_frame_read_call(const ucontext_t *context, KernelCall *call, long *result);

// Fills in the overwritten word, from `witness` if that is the same call, or else from the code.
// False if it stays unknown.
bool signal_frame_recover_call(KernelCall *call, const KernelCall *witness);

// Make the handler return into the call again, or out of it with a result.
void signal_frame_repeat_call(ucontext_t *context, const KernelCall *call);
void signal_frame_end_call(ucontext_t *context, const KernelCall *call, long result);

// Moves a frame from the top of the alternate stack to the stack that the signal interrupted, and
// enters `handler` there as the kernel would. Returns only if that stack has no room.
void signal_frame_move(SignalHandler *handler, int number, siginfo_t *info, ucontext_t *context);
