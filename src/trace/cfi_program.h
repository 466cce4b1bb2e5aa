// Runs the instructions of a CIE and an FDE up to one address, giving the row that holds there.
#pragma once

#include "trace/cfi.h"
#include "trace/cfi_reader.h"

typedef struct {
    Reader common; // the CIE's instructions
    Reader own;    // the FDE's
    uint64_t code_factor;
    uint64_t data_factor; // signed, in two's complement
    unsigned pointer_encoding;
    uintptr_t function;
} CfiProgram;

bool cfi_program_run(const CfiProgram *program, uintptr_t pc, CfiRow *row);
