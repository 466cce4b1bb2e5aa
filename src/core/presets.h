// The way in for malloc, free and their C++ twins. Fast mode's quick instances are inlined into the
// exported calls. So is the search for the call's site in every other preset, which then jumps to
// that preset's own instance.
#pragma once

#include "core/allocate.h"
#include "core/release.h"

// The Thread has the call, and what else the search for its site has found.
typedef struct {
    void *(*allocate)(size_t size, Thread *thread, Tally *tally);
    void (*release)(void *pointer, Thread *thread, size_t size);
} Preset;

extern INTERNAL Preset active_preset;

void presets_start(void);

// For a call whose site is not at hand. The caller comes as three words so that it stays in
// registers, and the call can be a jump.
void *preset_allocate_slowly(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp);
void preset_release_slowly(void *pointer, size_t size, Call call, uintptr_t pc, uintptr_t sp,
                           uintptr_t fp);

FAST_PATH void *preset_allocate(size_t size, Call call) {
    Thread *thread = debug_mode_thread;
    Origin origin;
    if (LIKELY(thread != NULL) &&
        LIKELY(
            origin_find_quickly(thread, &(Request){.call = call, .size = size}, CALLER, &origin))) {
        return active_preset.allocate(size, thread, origin.tally);
    }
    FORGET_LOADS(); // the caller is read again, not kept in registers
    return preset_allocate_slowly(size, call, CALLER.pc, CALLER.sp, CALLER.fp);
}

FAST_PATH void preset_release(void *pointer, size_t size, Call call) {
    Thread *thread = debug_mode_thread;
    __asm__("" : "+r"(pointer)); // or fast mode would keep it in a register that must be saved
    if (LIKELY(thread != NULL) && LIKELY(release_site_find_quickly(thread, call, CALLER))) {
        active_preset.release(pointer, thread, size);
        return;
    }
    FORGET_LOADS();
    preset_release_slowly(pointer, size, call, CALLER.pc, CALLER.sp, CALLER.fp);
}

// For rarer requests, one instance serves every preset. They are called if fast_mode_allocate
// fails.
void *preset_allocate_aligned(size_t size, size_t alignment, Call call, uintptr_t pc, uintptr_t sp,
                              uintptr_t fp);
void *preset_allocate_item(size_t size, Pool *pool, uintptr_t pc, uintptr_t sp, uintptr_t fp);

FAST_PATH bool fast_mode_allocate(const Request *request, void **start) {
    Thread *thread = fast_mode_thread;
    return thread != NULL && allocate(quickly(FAST_MODE), thread, request, (Origin){}, start);
}

FAST_PATH bool fast_mode_release(void *pointer) {
    Thread *thread = fast_mode_thread;
    return thread != NULL && release(quickly(FAST_MODE), thread, pointer, &(Claim){});
}

// These are macros because the caller's state has to be read in the exported function itself.
#define ALLOCATE(bytes, kind)                                                                      \
    __extension__({                                                                                \
        void *start_;                                                                              \
        fast_mode_allocate(&(Request){.call = (kind), .size = (bytes)}, &start_)                   \
            ? start_                                                                               \
            : preset_allocate(bytes, kind);                                                        \
    })

#define RELEASE_SIZED(pointer, size, call)                                                         \
    (fast_mode_release(pointer) || (pointer) == NULL ? (void)0                                     \
                                                     : preset_release(pointer, size, call))

#define RELEASE(pointer, call) RELEASE_SIZED(pointer, ANY_SIZE, call)

#define RELEASE_ALIGNED(pointer, size, alignment, call)                                            \
    (fast_mode_release(pointer) || (pointer) == NULL                                               \
         ? (void)0                                                                                 \
         : release_block(pointer, &(Claim){call, size, alignment}, CALLER))
