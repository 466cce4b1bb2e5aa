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

// A call that a thread was seen in, as much of it as a handler needs to recognise and complete it.
// It holds no address, which could hide a leak. Zeroed if there is none.
typedef struct {
    long inverted_word; // the one that the call's result overwrites
    uint64_t hash;
} CallSighting;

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

// True if the kernel built this frame on the alternate stack, having struck on another.
bool signal_frame_has_switched_stack(const ucontext_t *context);

// Where the signal struck, and the call there. At a return, the call's `result` has overwritten its
// number on x86-64, and its first argument on aarch64.
Struck signal_frame_read_call(const ucontext_t *context, KernelCall *call, long *result);

CallSighting signal_frame_sighting_of(KernelCall call);

// Both fill in the overwritten word, and return false if they cannot. The first needs a sighting of
// the same call, and the second reads the instruction before it.
bool signal_frame_recognise_call(KernelCall *call, CallSighting sighting);
bool signal_frame_decode_call(KernelCall *call);

// Make the handler return into the call again, or out of it with a result.
void signal_frame_repeat_call(ucontext_t *context, const KernelCall *call);
void signal_frame_end_call(ucontext_t *context, const KernelCall *call, long result);

// Moves a frame from the top of the alternate stack to the stack that the signal interrupted, and
// enters `handler` there as the kernel would. Returns only if that stack has no room.
void signal_frame_move(SignalHandler *handler, int number, siginfo_t *info, ucontext_t *context);
