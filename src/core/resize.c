#include "core/resize.h"

#include <errno.h>
#include <string.h>

#include "core/allocate.h"
#include "core/errors.h"
#include "core/foreign.h"
#include "core/record_extension.h"
#include "core/release.h"
#include "core/resize_quickly.h"
#include "heap/large.h"

typedef struct {
    Block old;
    Record old_record;
    size_t old_size;
    Request request;
    Origin origin;
} Resize;

static bool is_reserved(const Resize *resize) {
    return (resize->old_record & RECORD_RESERVED) != 0 &&
           resize->request.size <= (block_is_large(resize->old) ? resize->old.puddle->large.reserved
                                                                : resize->old.puddle->capacity);
}

static bool extend_large(Puddle *puddle, size_t needed, size_t wanted) {
    size_t old_room = puddle->large.room;
    Puddle before = *puddle;
    if (!large_resize(puddle, MAX(needed, wanted), true) && !large_resize(puddle, needed, true)) {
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

// Its address may change, but nothing is copied.
static bool make_large_suit(const Resize *resize) {
    Puddle *puddle = resize->old.puddle;
    size_t size = resize->request.size;
    size_t rear = has_walls() ? REAR_WALL : 0;
    if (puddle->large.is_guarded || size > PTRDIFF_MAX ||
        (size < resize->old_size && size < LARGEST_STRIDE / 2)) {
        return false;
    }
    return size + rear <= puddle->large.room ||
           extend_large(puddle, size + rear, resize->request.room + rear);
}

static bool stays(const Resize *resize) {
    if (resize->request.size == resize->old_size || is_reserved(resize)) {
        return true;
    }
    // The new site may be one to guard.
    if (resize->origin.tally != NULL && resize->origin.tally->needs_care) {
        return false;
    }
    return block_is_large(resize->old)
               ? make_large_suit(resize)
               : slot_suits(resize->old.puddle, resize->old_size, resize->request.size);
}

static void count_growth(const Thread *thread, const Resize *resize, bool has_moved,
                         size_t copied) {
    Tally *tally = resize->origin.tally;
    bool is_repeat = tally != NULL && record_site(resize->old_record) == tally->site;
    counts_add_resize(
        thread->counts, tally,
        (Resizing){resize->request.size > resize->old_size, has_moved, is_repeat, copied});
}

static char *resize_in_place(Thread *thread, Resize *resize) {
    Block block = block_is_large(resize->old) ? block_at(resize->old.puddle, 0) : resize->old;
    size_t size = resize->request.size;
    bool stays_reserved = is_reserved(resize);
    release_count(thread, block);
    if (is_checking()) {
        if (block_is_large(block) && size < resize->old_size) {
            paint_over_stale(block.start + size, resize->old_size - size);
        }
        paint_new(block, resize->old_size, size);
    }
    if (block_is_large(block) && !stays_reserved && !block_is_guarded(block) &&
        size < MIN(resize->old_size, block.puddle->large.room / 2)) {
        large_resize(block.puddle, size + REAR_WALL, false);
    }
    resize->request.call = stays_reserved ? CALL_RESERVE : CALL_REALLOC;
    allocate_commit(thread, &resize->request, resize->origin, block);
    count_growth(thread, resize, block.start != resize->old.start, 0);
    return block.start;
}

static char *move(Thread *thread, const Resize *resize, Caller caller) {
    Block block;
    if (!allocate_place(thread, &resize->request, resize->origin, &block)) {
        return NULL;
    }
    size_t kept = MIN(resize->old_size, resize->request.size);
    memcpy(block.start, resize->old.start, kept);
    if (is_checking()) {
        paint_new(block, kept, resize->request.size);
    }
    release_count(thread, resize->old);
    allocate_commit(thread, &resize->request, resize->origin, block);
    count_growth(thread, resize, true, kept);
    release_dispose(thread, resize->old, release_site(thread, caller));
    return block.start;
}

static void keep_ignoring(const char *start) {
    Block block;
    if (block_containing((uintptr_t)start, NULL, &block)) {
        extension_ignore(block);
    }
}

static char *resize_live_block(Thread *thread, Block block, size_t size, Caller caller) {
    release_check(thread, block);
    Resize resize = {.old = block, .old_record = block_record(block)};
    resize.old_size = block_size(block, resize.old_record);
    resize.request =
        (Request){.call = CALL_REALLOC, .size = size, .room = room_to_grow(resize.old_size, size)};
    resize.origin = allocate_origin(thread, &resize.request, caller);
    bool was_ignored = extension_is_ignored(resize.old_record);

    block_set_record(block, (resize.old_record & ~RECORD_STATE) | record_of_state(SLOT_RESIZING));
    char *start = stays(&resize) ? resize_in_place(thread, &resize) : move(thread, &resize, caller);
    if (start == NULL) {
        block_set_record(block, resize.old_record);
        errno = ENOMEM;
    } else if (UNLIKELY(was_ignored)) {
        keep_ignoring(start);
    }
    return start;
}

void *resize_block(void *pointer, size_t size, Caller caller) {
    if (is_foreign(pointer)) {
        return foreign_heap.resize(pointer, size);
    }
    Thread *thread = thread_enter(CALL_REALLOC);
    Block block;
    char *start = NULL;
    if (thread != NULL && release_find(thread, pointer, &block)) {
        start = resize_live_block(thread, block, size, caller);
    } else {
        errno = EINVAL;
    }
    thread_leave(thread);
    return start;
}
