// realloc. A block grows where it lies if it can, and gets room to grow further if it must move.
#pragma once

#include "trace/walk.h"

// `pointer` is not NULL, nor `size` 0. On failure sets errno, and leaves the block as it was.
void *resize_block(void *pointer, size_t size, Caller caller);
