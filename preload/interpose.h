// How the library's functions take the place of libc's.
#pragma once

#include "base/compiler.h"
#include "trace/exports.h"

#define EXPORT __attribute__((visibility("default")))

// Declares and begins an exported function that no header declares.
#define EXPORTED(declaration)                                                                      \
    EXPORT declaration;                                                                            \
    EXPORT declaration

// Exports `name` as a second name for `target`, which is defined in the same file.
#define EXPORT_ALIAS(name, target) __asm__(".globl " #name "\n.set " #name ", " #target)

static inline void *next_definition(void **remembered, const char *name) {
    if (UNLIKELY(LOAD_RELAXED(*remembered) == NULL)) {
        STORE_RELAXED(*remembered, exports_next(name));
    }
    return LOAD_RELAXED(*remembered);
}

// The function that the program would have called without Puddle.
#define NEXT(function)                                                                             \
    __extension__({                                                                                \
        static void *remembered;                                                                   \
        (typeof(function) *)next_definition(&remembered, #function);                               \
    })
