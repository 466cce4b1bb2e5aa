// The way in for malloc, free and their C++ twins. Fast mode's quick instances are inlined into the
// exported calls. Every other preset has its own, which the exported calls jump to.
#pragma once

#include "core/allocate.h"
#include "core/release.h"

// The caller comes as three words so that it stays in registers, and the call can be a jump.
typedef struct {
    void *(*allocate)(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp);
    void (*release)(void *pointer, size_t size, Call call, uintptr_t pc, uintptr_t sp,
                    uintptr_t fp);
} Preset;

// Works before presets_start too.
extern INTERNAL Preset active_preset;

void presets_start(void);

FAST_PATH void *preset_allocate(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return LOAD_RELAXED(active_preset.allocate)(size, call, pc, sp, fp);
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
    return thread != NULL && release(quickly(FAST_MODE), thread, pointer, &(Claim){}, 0);
}

// These are macros because the caller's state has to be read in the exported function itself.
#define ALLOCATE(bytes, kind)                                                                      \
    __extension__({                                                                                \
        void *start_;                                                                              \
        fast_mode_allocate(&(Request){.call = (kind), .size = (bytes)}, &start_)                   \
            ? start_                                                                               \
            : preset_allocate(bytes, kind, CALLER.pc, CALLER.sp, CALLER.fp);                       \
    })

#define ALLOCATE_ALIGNED(bytes, boundary, kind)                                                    \
    __extension__({                                                                                \
        void *start_;                                                                              \
        fast_mode_allocate(&(Request){.call = (kind), .size = (bytes), .alignment = (boundary)},   \
                           &start_)                                                                \
            ? start_                                                                               \
            : preset_allocate_aligned(bytes, boundary, kind, CALLER.pc, CALLER.sp, CALLER.fp);     \
    })

#define RELEASE_SIZED(pointer, size, call)                                                         \
    (fast_mode_release(pointer) ? (void)0                                                          \
                                : LOAD_RELAXED(active_preset.release)(                             \
                                      pointer, size, call, CALLER.pc, CALLER.sp, CALLER.fp))

#define RELEASE(pointer, call) RELEASE_SIZED(pointer, ANY_SIZE, call)

#define RELEASE_ALIGNED(pointer, size, alignment, call)                                            \
    (fast_mode_release(pointer) || (pointer) == NULL                                               \
         ? (void)0                                                                                 \
         : release_block(pointer, &(Claim){call, size, alignment}, CALLER))
