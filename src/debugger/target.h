// A stopped process or a core file, whose memory a debugger reads for us. The code in this folder
// copies the library's own structures out of it, and reads the copies with the library's own
// accessors, so it holds no second description of the heap. Any of that memory may be damaged.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "debugger/anchor.h"

typedef struct {
    // False if any of the bytes cannot be read.
    bool (*read)(uintptr_t address, void *copy, size_t size);
    Anchor anchor;
} Target;

// Copies one object, of the type that `copy` points to.
#define TARGET_FETCH(target, address, copy)                                                        \
    (target)->read((uintptr_t)(address), copy, sizeof *(copy))

// Loading a damaged bool as one would be undefined.
static inline bool target_flag(const void *flag) {
    return *(const uint8_t *)flag != 0;
}
