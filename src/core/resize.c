#include "core/resize.h"

#include <errno.h>

#include "core/allocate.h"
#include "core/errors.h"
#include "core/failing.h"
#include "core/foreign.h"
#include "core/items.h"
#include "core/record_extension.h"
#include "core/release.h"
#include "heap/large.h"
#include "os/residue.h"

// A slot this small is not worth leaving for a smaller one.
#define SMALL_CAPACITY 64

// Room in a slot is memory, but in a large block only addresses.
FAST_PATH size_t room_to_grow(size_t old_size, size_t size) {
    size_t room = old_size < LARGEST_ROOMY_SLOT ? old_size + old_size / 2 : 2 * old_size;
    return size > old_size && room > size ? room : size;
}

FAST_PATH bool stays_reserved(SizedBlock old, size_t size) {
    return UNLIKELY((old.record & RECORD_RESERVED) != 0) &&
           size <= (old.is_large ? old.at.puddle->large.reserved : old.capacity);
}

// A named pool holds items of one size only.
FAST_PATH bool slot_suits(SizedBlock old, size_t size) {
    return size <= old.capacity && LIKELY(old.at.puddle->pool->label == 0) &&
           (size >= old.size || old.capacity <= SMALL_CAPACITY ||
            (size >= old.capacity / 2 && old.capacity - size < RECORD_SLACK));
}

SLOW_PATH static bool extend_large(Puddle *puddle, size_t needed, size_t wanted) {
    size_t old_room = puddle->large.room;
    Puddle before = *puddle;
    if (!large_resize(puddle, large_affordable_room(needed, wanted), true) &&
        !large_resize(puddle, needed, true)) {
        return false;
    }
    if (puddle->slots != before.slots) {
        errors_remember_puddle(&before);
    }
    if (is_checking() && !active_options.fill_freed && puddle->extent.basin != NULL) {
        paint_over_stale(puddle->slots + old_room, puddle->large.room - old_room);
    }
    return true;
}

// The block's address may change, but nothing is copied.
FAST_PATH bool make_large_suit(Policy policy, SizedBlock old, size_t size) {
    Puddle *puddle = old.at.puddle;
    size_t rear = policy.has_walls ? REAR_WALL : 0;
    if (puddle->large.is_guarded || size > PTRDIFF_MAX ||
        (size < old.size && size < LARGEST_ROOMY_SLOT)) {
        return false;
    }
    return size + rear <= puddle->large.room ||
           (!policy.is_quick &&
            extend_large(puddle, size + rear, room_to_grow(old.size, size) + rear));
}

FAST_PATH bool stays(Policy policy, Origin origin, SizedBlock old, size_t size) {
    return stays_reserved(old, size) ||
           (!origin.is_guarded &&
            (old.is_large ? make_large_suit(policy, old, size) : slot_suits(old, size))) ||
           size == old.size;
}

// While a record says this, a report takes the block as live and leaves its walls alone.
FAST_PATH void mark_resizing(Policy policy, SizedBlock old) {
    if (policy.has_sites) {
        record_store(old.at.record, (old.record & ~RECORD_STATE) | record_of_state(SLOT_RESIZING));
    }
}

FAST_PATH void *resize_in_place(Policy policy, Thread *thread, Origin origin, SizedBlock old,
                                size_t size) {
    bool is_reserved = stays_reserved(old, size);
    SizedBlock block = old;
    if (old.is_large) {
        block.at = block_at(old.at.puddle, 0);
    }
    account_release(policy, thread, block);
    paint_resized(policy, block, size);
    if (old.is_large && !is_reserved && !block_is_guarded(block.at) &&
        size < MIN(old.size, block.at.puddle->large.room / 2)) {
        large_resize(block.at.puddle, size + REAR_WALL, false);
    }
    block.size = size;
    allocate_commit(policy, thread, origin, block, is_reserved ? RECORD_RESERVED : 0);
    account_resize(policy, thread, origin, old, block, 0);
    return block.at.start;
}

FAST_PATH void *move(Policy policy, Thread *thread, Origin origin, SizedBlock old, size_t size,
                     Caller caller) {
    Request request = {.call = CALL_REALLOC, .size = size, .room = room_to_grow(old.size, size)};
    if (policy.is_quick && policy.has_sites &&
        !release_site_find_quickly(thread, CALL_REALLOC, caller)) {
        return NULL;
    }
    SizedBlock block;
    if (!release_can_dispose(policy, old) ||
        !allocate_place(policy, thread, &request, origin, &block)) {
        return NULL;
    }
    size_t kept = MIN(old.size, size);
    paint_new(policy, block, CALL_REALLOC, kept);
    memcpy(block.at.start, old.at.start, kept);
    account_release(policy, thread, old);
    allocate_commit(policy, thread, origin, block, 0);
    account_resize(policy, thread, origin, old, block, kept);
    release_dispose(policy, thread, old);
    return block.at.start;
}

// The one resize, of a block that has been found and checked. NULL if memory ran out, or if the
// policy is quick and the case is not the common one. A quick policy finds the release's site from
// `caller` if the block moves. Any other has it in the Thread.
FAST_PATH void *resize(Policy policy, Thread *thread, Origin origin, SizedBlock old, size_t size,
                       Caller caller) {
    counts_settle_if_due(thread->counts); // a peak can only lie just before a release
    mark_resizing(policy, old);
    void *start = NULL;
    if (!stays(policy, origin, old, size)) {
        start = move(policy, thread, origin, old, size, caller);
    } else if (!policy.is_quick || !policy.has_sites || old.is_large ||
               repaints_inline(old, size)) {
        start = resize_in_place(policy, thread, origin, old, size);
    }
    if (start == NULL && policy.has_sites) {
        record_store(old.at.record, old.record);
    }
    return start;
}

static const Claim realloc_claim = {CALL_REALLOC, ANY_SIZE, 0};

static void keep_ignoring(const char *start) {
    Block block;
    if (block_containing((uintptr_t)start, NULL, &block)) {
        extension_ignore(block);
    }
}

FAST_PATH void *resize_in_full(Policy policy, Thread *thread, void *pointer, size_t size,
                               Origin origin) {
    SizedBlock old;
    if (!release_find(policy, thread, pointer, &old)) {
        errno = EINVAL;
        return NULL;
    }
    if (UNLIKELY(failing_is_on) && failing_refuses(thread, origin.tally, size, old.size)) {
        errno = ENOMEM;
        return NULL;
    }
    release_check(policy, thread, &realloc_claim, old);
    bool was_ignored = policy.has_sites && extension_is_ignored(old.record);
    bool holds_items = policy.has_sites && extension_holds_items(old.record);
    Range items = UNLIKELY(holds_items) ? items_begin_resize(thread, old.at) : (Range){};
    void *start = resize(policy, thread, origin, old, size, (Caller){});
    if (UNLIKELY(holds_items)) {
        items_end_resize(thread, items, start != NULL ? start : pointer);
    }
    if (start == NULL) {
        allocate_fail(origin, size);
    } else if (UNLIKELY(was_ignored)) {
        keep_ignoring(start);
    }
    counts_settle_if_far(thread->counts);
    return start;
}

// This function's frame is large, so stacks are walked before it is called, not beneath it.
SLOW_PATH static void *resize_from(Thread *thread, void *pointer, size_t size, Origin origin) {
    residue_note_depth();
    return is_checking() ? resize_in_full(debug_mode(), thread, pointer, size, origin)
                         : resize_in_full(FAST_MODE, thread, pointer, size, origin);
}

// `tally` is the origin, if a quick resize got as far as finding that.
SLOW_PATH static void *enter_and_resize(void *pointer, size_t size, const Caller *caller,
                                        Tally *tally) {
    if (is_foreign(pointer)) {
        return foreign_heap.resize(pointer, size);
    }
    Thread *thread = thread_enter(CALL_REALLOC);
    if (thread == NULL) {
        errno = EINVAL;
        return NULL;
    }
    Request request = {.call = CALL_REALLOC, .size = size};
    Origin origin =
        tally != NULL ? (Origin){.tally = tally} : origin_find(thread, &request, *caller);
    thread->release_site = is_checking() ? stacks_release_site(thread, *caller) : 0;
    void *start = resize_from(thread, pointer, size, origin);
    thread_leave(thread);
    return start;
}

SLOW_PATH static void *resize_slowly(void *pointer, size_t size, uintptr_t pc, uintptr_t sp,
                                     uintptr_t fp, Tally *tally) {
    if (fast_mode_thread != NULL) {
        return enter_and_resize(pointer, size, &(Caller){pc, sp, fp}, NULL);
    }
    // This frame lies where a quick instance may have left the pointer.
    void *start = WITHOUT_RESIDUE(enter_and_resize(pointer, size, &(Caller){pc, sp, fp}, tally));
    return residue_wipe_own_frame(start);
}

FAST_PATH void *resize_found(Policy policy, Thread *thread, Origin origin, SizedBlock old,
                             size_t size, Caller caller) {
    void *start = release_check(policy, thread, &realloc_claim, old)
                      ? resize(policy, thread, origin, old, size, caller)
                      : NULL;
    if (UNLIKELY(start == NULL)) {
        return resize_slowly(old.at.start, size, caller.pc, caller.sp, caller.fp, origin.tally);
    }
    return policy.has_sites ? arch_wipe_stack(start, RESIDUE_LEAST) : start;
}

// Appending to a large block is common enough to have quick instances of its own.
FAST_PATH void *append_quickly(Policy policy, Thread *thread, void *pointer, size_t size,
                               Caller caller, Tally *tally) {
    Puddle *puddle = hash_first_probe(pointer);
    bool is_large = puddle != NULL && puddle->slots == pointer && puddle->pool == NULL;
    Record record = is_large ? record_read(policy, puddle->records) : 0;
    if (!record_is_live(record) || size <= puddle->large.size ||
        size - puddle->large.size > WALL_CHUNKED_CAPACITY) {
        return resize_slowly(pointer, size, caller.pc, caller.sp, caller.fp, tally);
    }
    SizedBlock old = {{puddle, pointer, puddle->records}, record, puddle->large.size, 0, true};
    return resize_found(policy, thread, (Origin){.tally = tally}, old, size, caller);
}

SLOW_PATH static void *append(void *pointer, size_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp,
                              Tally *tally) {
    Caller caller = {pc, sp, fp};
    return is_checking()
               ? append_quickly(quickly(debug_mode()), debug_mode_thread, pointer, size, caller,
                                tally)
               : append_quickly(quickly(FAST_MODE), fast_mode_thread, pointer, size, caller, NULL);
}

FAST_PATH void *resize_quickly(Policy policy, Thread *thread, void *pointer, size_t size,
                               Caller caller) {
    Request request = {.call = CALL_REALLOC, .size = size};
    Origin origin = {};
    SizedBlock old;
    if (policy.has_sites && (!origin_find_quickly(thread, &request, caller, &origin) ||
                             UNLIKELY(origin.tally->detail == 0))) {
        return resize_slowly(pointer, size, caller.pc, caller.sp, caller.fp, origin.tally);
    }
    return release_find(policy, thread, pointer, &old)
               ? resize_found(policy, thread, origin, old, size, caller)
               : append(pointer, size, caller.pc, caller.sp, caller.fp, origin.tally);
}

SLOW_PATH static void *resize_checking(void *pointer, size_t size, uintptr_t pc, uintptr_t sp,
                                       uintptr_t fp) {
    return debug_mode_thread != NULL ? resize_quickly(quickly(debug_mode()), debug_mode_thread,
                                                      pointer, size, (Caller){pc, sp, fp})
                                     : resize_slowly(pointer, size, pc, sp, fp, NULL);
}

void *resize_for(void *pointer, size_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return fast_mode_thread != NULL ? resize_quickly(quickly(FAST_MODE), fast_mode_thread, pointer,
                                                     size, (Caller){pc, sp, fp})
                                    : resize_checking(pointer, size, pc, sp, fp);
}
