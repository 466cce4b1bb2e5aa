// C++'s twenty operators new and delete, under their linker names. What C cannot do (call a new
// handler, throw, catch) and what a program that replaces some of them expects is left to the C++
// library's own, which come back here through malloc and free.
#include <stdlib.h>

#include "core/allocate.h"
#include "core/errors.h"
#include "entry.h"
#include "interpose.h"
#include "process/life.h"
#include "process/other_allocators.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

// An operator's arguments after the first, whichever it has. They are all one word.
#define REST uintptr_t second, uintptr_t third

typedef void *New(size_t size, REST);

FAST_PATH bool are_ours(void) {
    return LIKELY(LOAD_RELAXED(operators_are_ours)) ||
           (life_start() && LOAD_RELAXED(operators_are_ours));
}

SLOW_PATH static void *leave_to(New *next, size_t size, REST) {
    if (next == NULL) {
        abort(); // there is no C++ library to throw with
    }
    void *block = next(size, second, third);
    if (block != NULL && operators_are_ours) {
        errors_allow_mismatches(); // a new handler made room, and the block came from malloc
    }
    return block;
}

#define DEFINE_NEW(name, attempt)                                                                  \
    EXPORTED(void *name(size_t size, REST)) {                                                      \
        void *block = are_ours() ? (attempt) : NULL;                                               \
        return LIKELY(block != NULL) ? block : leave_to(NEXT(name), size, second, third);          \
    }

#define ALLOCATE_ALIGNED(kind)                                                                     \
    allocate_block(&(Request){.call = (kind), .size = size, .alignment = second}, CALLER)

DEFINE_NEW(_Znwm, ALLOCATE(size, CALL_NEW))
DEFINE_NEW(_ZnwmRKSt9nothrow_t, ALLOCATE(size, CALL_NEW))
DEFINE_NEW(_ZnwmSt11align_val_t, ALLOCATE_ALIGNED(CALL_NEW))
DEFINE_NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, ALLOCATE_ALIGNED(CALL_NEW))
DEFINE_NEW(_Znam, ALLOCATE(size, CALL_NEW_ARRAY))
DEFINE_NEW(_ZnamRKSt9nothrow_t, ALLOCATE(size, CALL_NEW_ARRAY))
DEFINE_NEW(_ZnamSt11align_val_t, ALLOCATE_ALIGNED(CALL_NEW_ARRAY))
DEFINE_NEW(_ZnamSt11align_val_tRKSt9nothrow_t, ALLOCATE_ALIGNED(CALL_NEW_ARRAY))

#define DEFINE_DELETE(name, call)                                                                  \
    EXPORTED(void name(void *pointer, REST)) {                                                     \
        if (LIKELY(LOAD_RELAXED(operators_are_ours)) || NEXT(name) == NULL) {                      \
            RELEASE(pointer, call);                                                                \
        } else {                                                                                   \
            NEXT(name)(pointer, second, third);                                                    \
        }                                                                                          \
    }

DEFINE_DELETE(_ZdlPv, CALL_DELETE)
DEFINE_DELETE(_ZdlPvm, CALL_DELETE)
DEFINE_DELETE(_ZdlPvRKSt9nothrow_t, CALL_DELETE)
DEFINE_DELETE(_ZdlPvSt11align_val_t, CALL_DELETE)
DEFINE_DELETE(_ZdlPvmSt11align_val_t, CALL_DELETE)
DEFINE_DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t, CALL_DELETE)
DEFINE_DELETE(_ZdaPv, CALL_DELETE_ARRAY)
DEFINE_DELETE(_ZdaPvm, CALL_DELETE_ARRAY)
DEFINE_DELETE(_ZdaPvRKSt9nothrow_t, CALL_DELETE_ARRAY)
DEFINE_DELETE(_ZdaPvSt11align_val_t, CALL_DELETE_ARRAY)
DEFINE_DELETE(_ZdaPvmSt11align_val_t, CALL_DELETE_ARRAY)
DEFINE_DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t, CALL_DELETE_ARRAY)

// NOLINTEND(bugprone-reserved-identifier)
