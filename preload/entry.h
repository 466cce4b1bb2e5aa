// The way in for malloc, free and their C++ twins. These are macros because the caller's state has
// to be read in the exported function itself.
#pragma once

#include "core/checked.h"
#include "core/plain.h"

#define ALLOCATE(size, call)                                                                       \
    __extension__({                                                                                \
        void *block_;                                                                              \
        plain_allocate(size, &block_) ? block_ : checked_allocate(size, call, CALLER);             \
    })

#define RELEASE(pointer, call)                                                                     \
    (plain_release(pointer) ? (void)0 : checked_release(pointer, call, CALLER))
