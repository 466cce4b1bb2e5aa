// The call frame information of code that was compiled at run time, as the program has given it to
// its own unwinder through __register_frame. No call takes a lock.
#pragma once

#include "trace/cfi.h"

// `frames` is an .eh_frame that ends with a zero, or for LLVM's unwinder one FDE.
void cfi_register(const void *frames);

// True if those frames were ever used, so that what was learned from them must be forgotten.
bool cfi_deregister(const void *frames);

bool cfi_registered_search(uintptr_t pc, Cfi *cfi);
