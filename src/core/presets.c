#include "core/presets.h"

#include "os/residue.h"

// The slow partners keep their structures on their own stacks, so that an instance can jump to
// them. A release's partner then lies where the instance may have left the pointer, and wipes that.
SLOW_PATH static void *allocate_slowly(size_t size, Call call, uintptr_t pc, uintptr_t sp,
                                       uintptr_t fp) {
    return allocate_block(&(Request){.call = call, .size = size}, (Caller){pc, sp, fp});
}

SLOW_PATH static void *allocate_from(size_t size, Call call, Tally *tally, size_t alignment,
                                     Pool *pool) {
    Request request = {.call = call, .size = size, .alignment = alignment, .pool = pool};
    return allocate_block_from(&request, tally);
}

SLOW_PATH static void release_slowly(void *pointer, size_t size, Call call, uintptr_t pc,
                                     uintptr_t sp, uintptr_t fp) {
    if (pointer != NULL) {
        release_block(pointer, &(Claim){call, size, 0}, (Caller){pc, sp, fp});
    }
    residue_wipe_own_frame(NULL);
}

SLOW_PATH static void release_at(void *pointer, size_t size, Call call, uint32_t site) {
    {
        release_block_at(pointer, &(Claim){call, size, 0}, site);
    }
    residue_wipe_own_frame(NULL);
}

FAST_PATH bool find_origin(const Request *request, Caller caller, Origin *origin) {
    return LIKELY(debug_mode_thread != NULL) &&
           LIKELY(origin_find_quickly(debug_mode_thread, request, caller, origin));
}

FAST_PATH void *allocate_by(Policy policy, const Request *request, Origin origin) {
    void *start;
    return LIKELY(allocate(policy, debug_mode_thread, request, origin, &start))
               ? residue_wipe_own_frame(start)
               : allocate_from(request->size, request->call, origin.tally, request->alignment,
                               request->pool);
}

FAST_PATH void release_by(Policy policy, void *pointer, size_t size, Call call, Caller caller) {
    Thread *thread = debug_mode_thread;
    uint32_t site;
    if (pointer == NULL) {
        return;
    }
    if (UNLIKELY(thread == NULL || !release_site_find_quickly(thread, call, caller, &site))) {
        release_slowly(pointer, size, call, caller.pc, caller.sp, caller.fp);
    } else if (LIKELY(release(policy, thread, pointer, &(Claim){call, size, 0}, site))) {
        residue_wipe_own_frame(NULL);
    } else {
        release_at(pointer, size, call, site);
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
    static void *allocate_##walls##fill##quarantine(size_t size, Call call, uintptr_t pc,          \
                                                    uintptr_t sp, uintptr_t fp) {                  \
        Request request = {.call = call, .size = size};                                            \
        Origin origin;                                                                             \
        return find_origin(&request, (Caller){pc, sp, fp}, &origin)                                \
                   ? allocate_by(POLICY(walls, fill, quarantine), &request, origin)                \
                   : allocate_slowly(size, call, pc, sp, fp);                                      \
    }                                                                                              \
    static void release_##walls##fill##quarantine(void *pointer, size_t size, Call call,           \
                                                  uintptr_t pc, uintptr_t sp, uintptr_t fp) {      \
        release_by(POLICY(walls, fill, quarantine), pointer, size, call, (Caller){pc, sp, fp});    \
    }

#define LIST_INSTANCES(walls, fill, quarantine)                                                    \
    [walls][fill][quarantine] = {allocate_##walls##fill##quarantine,                               \
                                 release_##walls##fill##quarantine},

EACH_DEBUG_PRESET(DEFINE_INSTANCES)

Preset active_preset = {allocate_slowly, release_slowly};

void presets_start(void) {
    static const Preset presets[2][2][2] = {EACH_DEBUG_PRESET(LIST_INSTANCES)};
    Policy policy = active_policy();
    if (policy.has_sites) {
        Preset preset = presets[policy.has_walls][policy.has_freed_fill][policy.has_quarantine];
        STORE_RELAXED(active_preset.allocate, preset.allocate);
        STORE_RELAXED(active_preset.release, preset.release);
    }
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
               ? allocate_by(quickly(debug_mode()), &request, origin)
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
               ? allocate_by(quickly(debug_mode()), &request, origin)
               : allocate_item_slowly(size, pool, pc, sp, fp);
}
