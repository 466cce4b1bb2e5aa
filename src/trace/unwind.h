// Steps from frame to frame with all the callee-saved registers, parsing .eh_frame as it goes. It
// is slow but takes no lock, so reports use it: for the stack at a signal, and to tell live frames
// from dead ones.
#pragma once

#include "trace/cfi.h"
#include "trace/stack_reader.h"

typedef struct {
    Registers registers;
    bool is_at_signal;  // `pc` is the next instruction to run, not a return address
    uintptr_t function; // where the frame that was last left began, or 0
    StackReader *reader;
    uintptr_t cfi_address; // what `cfi` describes; recursion repeats it
    Cfi cfi;
} Unwinder;

typedef enum { UNWIND_STEPPED, UNWIND_OUTERMOST, UNWIND_LOST } UnwindResult;

// Starts at the caller's own frame.
#define unwinder_start_here(unwinder, stack_reader)                                                \
    (*(unwinder) = (Unwinder){.reader = (stack_reader)},                                           \
     arch_save_registers(&(unwinder)->registers))

void unwinder_start_at_signal(Unwinder *unwinder, StackReader *reader, const ucontext_t *context);

// An address within the instruction that the current frame is at.
static inline uintptr_t unwinder_address(const Unwinder *unwinder) {
    return unwinder->registers.pc - !unwinder->is_at_signal;
}

UnwindResult unwinder_step(Unwinder *unwinder);

// The CFA of this thread's frame that has that stack pointer, or 0. It unwinds from here to there,
// for a frame that only the value of some callee-saved register can lead out of.
uintptr_t unwind_to_cfa(StackReader *reader, uintptr_t sp);

// Stores the addresses and stack pointers of up to `depth` frames of the stack at a signal, and
// returns how many.
size_t unwind_from_signal(const ucontext_t *context, uintptr_t *addresses,
                          uintptr_t *stack_pointers, size_t depth, bool *is_cut);
