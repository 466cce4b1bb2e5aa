// Debug mode's fast paths: a small block, a stack that has been seen, nothing wrong. Anything else
// they hand on untouched to core/allocate.h and core/release.h, in either mode.
//
// The caller comes as three words so that it stays in registers, and the call can be a jump.
#pragma once

#include "trace/walk.h"

void *checked_allocate(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp);
void checked_release(void *pointer, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp);
