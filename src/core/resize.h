// realloc. A block grows where it lies if it can, and gets room to grow further if it must move.
#pragma once

#include "trace/walk.h"

// `pointer` is not NULL, nor `size` 0. On failure sets errno, and leaves the block as it was. The
// caller comes as three words so that it stays in registers, and the call can be a jump.
void *resize_for(void *pointer, size_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp);

FAST_PATH void *resize_block(void *pointer, size_t size, Caller caller) {
    return resize_for(pointer, size, caller.pc, caller.sp, caller.fp);
}
