#include "core/presets.h"

#include "os/residue.h"
#include "trace/cpython.h"

#define PYTHON_LOOKUP_STACK 256 // bytes

// The slow partners keep their structures on their own stacks, so that an instance can jump to
// them. A release's partner then lies where the instance may have left the pointer, and wipes that.
SLOW_PATH static void *allocate_slowly(size_t size, Call call, uintptr_t pc, uintptr_t sp,
                                       uintptr_t fp) {
    return allocate_block(&(Request){.call = call, .size = size}, (Caller){pc, sp, fp});
}

// A stack with Python frames has no trail of the usual kind, but its block can still be quick.
SLOW_PATH static void *allocate_for_python(size_t size, Call call, uintptr_t pc, uintptr_t sp,
                                           uintptr_t fp) {
    Thread *thread = debug_mode_thread;
    if (thread == NULL || is_watching() || thread->until_pulse <= 0) {
        return allocate_slowly(size, call, pc, sp, fp);
    }
    uint32_t tally =
        stacks_recall_python_tally(thread, allocation_tag(thread, call, 0), pc, sp, fp);
    arch_wipe_stack(NULL, PYTHON_LOOKUP_STACK);
    Origin origin;
    return tally != 0 && origin_take(thread, &(Request){.call = call, .size = size},
                                     tally_at(tally), tally, &origin)
               ? active_preset.allocate(size, thread, origin.tally)
               : allocate_slowly(size, call, pc, sp, fp);
}

void *preset_allocate_slowly(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return (UNLIKELY(cpython_is_present()) ? allocate_for_python : allocate_slowly)(size, call, pc,
                                                                                    sp, fp);
}

SLOW_PATH static void *allocate_from(size_t size, Thread *thread, Tally *tally, size_t alignment,
                                     Pool *pool) {
    Request request = {.call = thread->call, .size = size, .alignment = alignment, .pool = pool};
    return allocate_block_from(&request, tally);
}

void preset_release_slowly(void *pointer, size_t size, Call call, uintptr_t pc, uintptr_t sp,
                           uintptr_t fp) {
    {
        release_block(pointer, &(Claim){call, size, 0}, (Caller){pc, sp, fp});
    }
    residue_wipe_own_frame(NULL);
}

SLOW_PATH static void release_at(void *pointer, const Thread *thread, size_t size) {
    {
        release_block_at(pointer, &(Claim){thread->call, size, 0});
    }
    residue_wipe_own_frame(NULL);
}

// On a growing heap, many a release leaves its instance only because a new peak is due.
SLOW_PATH static void release_after_peak(void *pointer, Thread *thread, size_t size) {
    if (!counts_are_unsettled(thread->counts)) {
        release_at(pointer, thread, size);
        return;
    }
    uintptr_t disguised = ~(uintptr_t)pointer; // the call may leave it beyond the reach of a wipe
    __asm__ volatile("" : "+r"(disguised));
    counts_settle(thread->counts);
    __asm__ volatile("" : "+r"(disguised));
    active_preset.release((void *)~disguised, thread, size);
}

FAST_PATH bool find_origin(const Request *request, Caller caller, Origin *origin) {
    return LIKELY(debug_mode_thread != NULL) &&
           LIKELY(origin_find_quickly(debug_mode_thread, request, caller, origin));
}

FAST_PATH void *allocate_by(Policy policy, Thread *thread, const Request *request, Origin origin) {
    void *start;
    return LIKELY(allocate(policy, thread, request, origin, &start))
               ? residue_wipe_own_frame(start)
               : allocate_from(request->size, thread, origin.tally, request->alignment,
                               request->pool);
}

FAST_PATH void release_by(Policy policy, Thread *thread, void *pointer, size_t size) {
    if (LIKELY(release(policy, thread, pointer, &(Claim){thread->call, size, 0}))) {
        residue_wipe_own_frame(NULL);
    } else {
        release_after_peak(pointer, thread, size);
    }
}

// Debug mode's presets, by whether they have walls, the freed fill and a quarantine.
#define EACH_DEBUG_PRESET(X)                                                                       \
    X(0, 0, 0) X(0, 0, 1) X(0, 1, 0) X(0, 1, 1) X(1, 0, 0) X(1, 0, 1) X(1, 1, 0) X(1, 1, 1)

#define POLICY(walls, fill, quarantine)                                                            \
    quickly((Policy){.has_sites = true,                                                            \
                     .has_walls = (walls),                                                         \
                     .has_freed_fill = (fill),                                                     \
                     .has_quarantine = (quarantine)})

#define DEFINE_INSTANCES(walls, fill, quarantine)                                                  \
    static void *allocate_##walls##fill##quarantine(size_t size, Thread *thread, Tally *tally) {   \
        return allocate_by(POLICY(walls, fill, quarantine), thread,                                \
                           &(Request){.call = thread->call, .size = size},                         \
                           (Origin){.tally = tally});                                              \
    }                                                                                              \
    static void release_##walls##fill##quarantine(void *pointer, Thread *thread, size_t size) {    \
        release_by(POLICY(walls, fill, quarantine), thread, pointer, size);                        \
    }

#define LIST_INSTANCES(walls, fill, quarantine)                                                    \
    [walls][fill][quarantine] = {allocate_##walls##fill##quarantine,                               \
                                 release_##walls##fill##quarantine},

EACH_DEBUG_PRESET(DEFINE_INSTANCES)

Preset active_preset;

void presets_start(void) {
    static const Preset presets[2][2][2] = {EACH_DEBUG_PRESET(LIST_INSTANCES)};
    Policy policy = debug_mode();
    active_preset = presets[policy.has_walls][policy.has_freed_fill][policy.has_quarantine];
}

SLOW_PATH static void *allocate_aligned_slowly(size_t size, size_t alignment, Call call,
                                               uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return allocate_block(&(Request){.call = call, .size = size, .alignment = alignment},
                          (Caller){pc, sp, fp});
}

void *preset_allocate_aligned(size_t size, size_t alignment, Call call, uintptr_t pc, uintptr_t sp,
                              uintptr_t fp) {
    Request request = {.call = call, .size = size, .alignment = alignment};
    Origin origin;
    return find_origin(&request, (Caller){pc, sp, fp}, &origin)
               ? allocate_by(quickly(debug_mode()), debug_mode_thread, &request, origin)
               : allocate_aligned_slowly(size, alignment, call, pc, sp, fp);
}

SLOW_PATH static void *allocate_item_slowly(size_t size, Pool *pool, uintptr_t pc, uintptr_t sp,
                                            uintptr_t fp) {
    return allocate_block(&(Request){.call = CALL_POOL_ALLOC, .size = size, .pool = pool},
                          (Caller){pc, sp, fp});
}

void *preset_allocate_item(size_t size, Pool *pool, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    Request request = {.call = CALL_POOL_ALLOC, .size = size, .pool = pool};
    Origin origin;
    return find_origin(&request, (Caller){pc, sp, fp}, &origin)
               ? allocate_by(quickly(debug_mode()), debug_mode_thread, &request, origin)
               : allocate_item_slowly(size, pool, pc, sp, fp);
}
