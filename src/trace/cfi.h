// Call frame information: reads a module's .eh_frame to learn, for one address, how to find the
// caller's frame. It takes no lock, calls no malloc, and never reads outside the given bounds.
#pragma once

#include <stdint.h>

#include "os/arch.h"
#include "os/pages.h"

// The CFA is the stack pointer as it was before the call that made the frame.
typedef enum {
    CFA_UNSUPPORTED,
    CFA_REGISTER, // register + offset
    CFA_STORED,   // the word at register + offset, in a function that realigns its stack
} CfaKind;

typedef enum {
    SAVED_NOT, // the register still has the caller's value
    SAVED_UNDEFINED,
    SAVED_AT_CFA, // at CFA + offset
    SAVED_AT_FP,  // at the frame pointer + offset
    SAVED_UNSUPPORTED,
} SavedKind;

typedef struct {
    uint8_t cfa_kind;
    uint8_t cfa_register;
    int32_t cfa_offset;
    uint8_t saved[REGISTER_COUNT];
    int32_t saved_offset[REGISTER_COUNT];
} CfiRow;

typedef struct {
    CfiRow row;
    uintptr_t function;
    bool is_signal_frame;
} Cfi;

typedef struct {
    Range bounds;
    bool is_debug_frame; // and so has the file's addresses, which `bias` turns into memory's
    uintptr_t bias;
} CfiSection;

// Reads the FDE at `entry`. False if it does not cover `pc`, or is not understood.
bool cfi_read_entry(const CfiSection *section, uintptr_t entry, uintptr_t pc, Cfi *cfi);

// Calls `visit` for each FDE from `first` on, with the code that it covers.
void cfi_each_function(const CfiSection *section, uintptr_t first,
                       void (*visit)(Range code, uintptr_t entry, void *context), void *context);

// `index` is the address of .eh_frame_hdr. It and all that it leads to lie within `bounds`.
bool cfi_search(uintptr_t index, Range bounds, uintptr_t pc, Cfi *cfi);

// The same for whichever loaded module, or code compiled at run time, holds `pc`.
bool cfi_for_address(uintptr_t pc, Cfi *cfi);
