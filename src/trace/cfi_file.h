// Call frame information that a module's program headers do not lead to: an .eh_frame without an
// index, and .debug_frame. The module's file is read once, at the first address that needs it.
#pragma once

#include "trace/cfi.h"
#include "trace/module.h"

bool cfi_file_search(const Module *module, uintptr_t pc, Cfi *cfi);
