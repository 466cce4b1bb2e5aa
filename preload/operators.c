// C++'s twenty operators new and delete, under their linker names. What C cannot do (throw, catch)
// and what a program that replaces some of them expects is left to the operators of the caller's
// C++ runtime, which come back here through malloc and free.
#include <stdlib.h>

#include "core/errors.h"
#include "core/failing.h"
#include "core/odd_calls.h"
#include "core/presets.h"
#include "interpose.h"
#include "process/life.h"
#include "process/operators.h"

// NOLINTBEGIN(bugprone-reserved-identifier)

// An operator's arguments after the first, whichever it has. They are all one word.
#define REST uintptr_t second, uintptr_t third

typedef void *New(size_t size, REST);
typedef void Delete(void *pointer, REST);

FAST_PATH bool are_ours(void) {
    return LIKELY(LOAD_RELAXED(operators_are_ours)) ||
           (life_start() && LOAD_RELAXED(operators_are_ours));
}

// Calls the new handler until there is room, as the runtime's operator would. Left to that
// operator, the block would come from malloc and its delete would look like a mismatch.
static void *retry(const Request *request, Caller caller) {
    void *block = NULL;
    while (block == NULL && operators_call_new_handler(caller.pc)) {
        block = allocate_block(request, caller);
    }
    return block;
}

// The runtime's new[] will not do here: it jumps to new, which could then not tell whose it is.
static void *throw_bad_alloc(const Request *request, Caller caller) {
    static Operator plain = {.name = "_Znwm"};
    static Operator aligned = {.name = "_ZnwmSt11align_val_t"};
    New *theirs =
        (New *)operators_without_puddle(request->alignment != 0 ? &aligned : &plain, caller.pc);
    if (theirs == NULL) {
        abort(); // there is no C++ runtime to throw with
    }
    failing_expect_repeat();
    void *block = theirs(request->size, request->alignment, 0);
    errors_allow_mismatches(); // it did not throw, so its own last try at malloc succeeded
    return block;
}

// For a request that Puddle could not meet, or that is not Puddle's to meet. The runtime's nothrow
// forms call the throwing ones, and catch what a handler throws.
SLOW_PATH static void *new_slowly(Operator *form, const Request *request, Caller caller, REST) {
    bool is_ours = LOAD_RELAXED(operators_are_ours);
    bool may_throw = !form->is_nothrow;
    New *theirs = is_ours && may_throw ? NULL : (New *)operators_without_puddle(form, caller.pc);
    if (theirs != NULL) {
        if (is_ours) {
            failing_expect_repeat();
        }
        return theirs(request->size, second, third);
    }
    void *block = is_ours ? retry(request, caller) : allocate_block(request, caller);
    return block == NULL && may_throw ? throw_bad_alloc(request, caller) : block;
}

FAST_PATH void *new_aligned(size_t size, size_t alignment, Call call, Caller caller) {
    odd_call_check_alignment(alignment, size, call, caller);
    return preset_allocate_aligned(size, whole_alignment(alignment), call, caller.pc, caller.sp,
                                   caller.fp);
}

#define REQUEST(kind, boundary) (&(Request){.call = (kind), .size = size, .alignment = (boundary)})

// What follows fast mode's attempt is a function of its own, so that the attempt needs no frame.
// It is reached by a jump, and so has the same caller.
// Only the `extra` arguments that the form really has are kept for a failure.
#define DEFINE_NEW(symbol, nothrow, extra, attempt, request)                                       \
    SLOW_PATH static void *rest_of##symbol(size_t size, REST) {                                    \
        static Operator form = {.name = #symbol, .is_nothrow = (nothrow)};                         \
        void *block = are_ours() ? (attempt) : NULL;                                               \
        return LIKELY(block != NULL)                                                               \
                   ? block                                                                         \
                   : new_slowly(&form, request, CALLER, (extra) > 0 ? second : 0,                  \
                                (extra) > 1 ? third : 0);                                          \
    }                                                                                              \
    EXPORTED(void *symbol(size_t size, REST)) {                                                    \
        {                                                                                          \
            void *block;                                                                           \
            if (LIKELY(LOAD_RELAXED(operators_are_ours)) && fast_mode_allocate(request, &block)) { \
                return block;                                                                      \
            }                                                                                      \
        }                                                                                          \
        __attribute__((musttail)) return rest_of##symbol(size, second, third);                     \
    }

#define DEFINE_PLAIN_NEW(symbol, kind, nothrow)                                                    \
    DEFINE_NEW(symbol, nothrow, nothrow, preset_allocate(size, kind), REQUEST(kind, 0))
#define DEFINE_ALIGNED_NEW(symbol, kind, nothrow)                                                  \
    DEFINE_NEW(symbol, nothrow, 1 + (nothrow), new_aligned(size, second, kind, CALLER),            \
               REQUEST(kind, whole_alignment(second)))

DEFINE_PLAIN_NEW(_Znwm, CALL_NEW, false)
DEFINE_PLAIN_NEW(_ZnwmRKSt9nothrow_t, CALL_NEW, true)
DEFINE_ALIGNED_NEW(_ZnwmSt11align_val_t, CALL_NEW, false)
DEFINE_ALIGNED_NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, CALL_NEW, true)
DEFINE_PLAIN_NEW(_Znam, CALL_NEW_ARRAY, false)
DEFINE_PLAIN_NEW(_ZnamRKSt9nothrow_t, CALL_NEW_ARRAY, true)
DEFINE_ALIGNED_NEW(_ZnamSt11align_val_t, CALL_NEW_ARRAY, false)
DEFINE_ALIGNED_NEW(_ZnamSt11align_val_tRKSt9nothrow_t, CALL_NEW_ARRAY, true)

#define DEFINE_DELETE(symbol, releasing)                                                           \
    EXPORTED(void symbol(void *pointer, REST)) {                                                   \
        static Operator form = {.name = #symbol};                                                  \
        Delete *theirs = LIKELY(LOAD_RELAXED(operators_are_ours))                                  \
                             ? NULL                                                                \
                             : (Delete *)operators_without_puddle(&form, CALLER.pc);               \
        if (theirs == NULL) {                                                                      \
            releasing;                                                                             \
        } else {                                                                                   \
            theirs(pointer, second, third);                                                        \
        }                                                                                          \
    }

DEFINE_DELETE(_ZdlPv, RELEASE(pointer, CALL_DELETE))
DEFINE_DELETE(_ZdlPvm, RELEASE_SIZED(pointer, second, CALL_DELETE))
DEFINE_DELETE(_ZdlPvRKSt9nothrow_t, RELEASE(pointer, CALL_DELETE))
DEFINE_DELETE(_ZdlPvSt11align_val_t, RELEASE_ALIGNED(pointer, ANY_SIZE, second, CALL_DELETE))
DEFINE_DELETE(_ZdlPvmSt11align_val_t, RELEASE_ALIGNED(pointer, second, third, CALL_DELETE))
DEFINE_DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t,
              RELEASE_ALIGNED(pointer, ANY_SIZE, second, CALL_DELETE))
DEFINE_DELETE(_ZdaPv, RELEASE(pointer, CALL_DELETE_ARRAY))
DEFINE_DELETE(_ZdaPvm, RELEASE_SIZED(pointer, second, CALL_DELETE_ARRAY))
DEFINE_DELETE(_ZdaPvRKSt9nothrow_t, RELEASE(pointer, CALL_DELETE_ARRAY))
DEFINE_DELETE(_ZdaPvSt11align_val_t, RELEASE_ALIGNED(pointer, ANY_SIZE, second, CALL_DELETE_ARRAY))
DEFINE_DELETE(_ZdaPvmSt11align_val_t, RELEASE_ALIGNED(pointer, second, third, CALL_DELETE_ARRAY))
DEFINE_DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t,
              RELEASE_ALIGNED(pointer, ANY_SIZE, second, CALL_DELETE_ARRAY))

// NOLINTEND(bugprone-reserved-identifier)
