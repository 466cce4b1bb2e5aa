// The way in for malloc, free and their C++ twins. These are macros because the caller's state has
// to be read in the exported function itself.
#pragma once

#include "core/debug_mode.h"
#include "core/fast_mode.h"

#define ALLOCATE(size, call)                                                                       \
    __extension__({                                                                                \
        void *block_;                                                                              \
        fast_mode_allocate(size, &block_) ? block_ : debug_mode_allocate(size, call, CALLER);      \
    })

#define RELEASE(pointer, call)                                                                     \
    (fast_mode_release(pointer) ? (void)0 : debug_mode_release(pointer, call, CALLER))
