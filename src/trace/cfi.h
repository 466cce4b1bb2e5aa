// Call frame information: reads a module's .eh_frame to learn, for one address, how to find the
// caller's frame. It takes no lock, allocates nothing, and never reads outside the given bounds.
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

// `index` is the address of .eh_frame_hdr. It and all that it leads to lie within `bounds`.
bool cfi_search(uintptr_t index, Range bounds, uintptr_t pc, Cfi *cfi);

// The same for whichever loaded module holds `pc`.
bool cfi_for_address(uintptr_t pc, Cfi *cfi);
