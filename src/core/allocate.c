#include "core/allocate.h"

#include <errno.h>
#include <string.h>

#include "core/core.h"
#include "core/errors.h"
#include "core/guard.h"
#include "core/record_extension.h"
#include "core/sampling.h"
#include "core/stacks.h"
#include "heap/large.h"
#include "ledger/sites.h"
#include "ledger/timeline.h"

// A reserved block may shrink to nothing, and its slack must still fit its record.
#define LARGEST_RESERVED_SLOT (16 * KIB)

// Giving up the quarantine cannot make room for this much.
#define HOPELESS_SIZE ((size_t)1 << 46)

Origin allocate_origin(Thread *thread, const Request *request, Caller caller) {
    Origin origin = {0};
    if (UNLIKELY(--thread->until_sample < 0)) {
        origin.sample_weight = sampling_take(thread);
    }
    if (is_checking()) {
        uint32_t pool = request->pool != NULL ? request->pool->label : 0;
        origin.tally = stacks_allocation_tally(thread, pool, caller);
    }
    return origin;
}

FAST_PATH Pool *pool_for(const Request *request) {
    size_t gap = has_walls() ? WALL_GAP : 0;
    size_t room = MAX(request->size, request->room);
    size_t largest = request->call == CALL_RESERVE ? LARGEST_RESERVED_SLOT : LARGEST_STRIDE - gap;
    if (request->pool != NULL || room > largest || request->alignment > SMALLEST_PAGE_SIZE) {
        return request->pool;
    }
    return &class_pools[request->alignment <= BLOCK_ALIGNMENT
                            ? size_class_for(room + gap)
                            : size_class_aligned(room + gap, request->alignment)];
}

FAST_PATH bool place_in_slot(Thread *thread, Pool *pool, const Request *request, Block *block) {
    Bin *bin = &thread->cache.bins[pool->bin];
    Slot slot = bin_is_empty(bin) ? cache_take(&thread->cache, pool) : bin_pop(bin);
    if (slot.block == NULL || !block_containing((uintptr_t)slot.block, NULL, block)) {
        return false;
    }
    if (is_checking()) {
        damage_inspect_fill(*block, &errors_inspection);
        block_set_record(*block, record_of_state(SLOT_BUSY));
    }
    if (request->call == CALL_CALLOC) {
        memset(block->start, 0, request->size);
    }
    return true;
}

static Puddle *create_large(const Request *request, size_t room) {
    size_t front = has_walls() ? FRONT_WALL : 0;
    size_t rear = has_walls() ? REAR_WALL : 0;
    bool is_dirty;
    Puddle *puddle = large_create((LargeLayout){front, MIN(room, SIZE_MAX - rear) + rear,
                                                MAX(request->alignment, BLOCK_ALIGNMENT)},
                                  &is_dirty);
    if (puddle == NULL || !is_dirty) {
        return puddle;
    }
    if (is_checking() && !active_options.fill_freed) {
        size_t from = request->call == CALL_CALLOC ? request->size : 0;
        paint_over_stale(puddle->slots + from, puddle->large.room - from);
    }
    if (request->call == CALL_CALLOC) {
        pages_clear(puddle->slots, request->size);
    }
    return puddle;
}

static bool place_alone(const Request *request, Block *block) {
    Puddle *puddle = create_large(request, MAX(request->size, request->room));
    if (puddle == NULL && request->call == CALL_REALLOC && request->room > request->size) {
        puddle = create_large(request, request->size);
    }
    if (puddle != NULL) {
        puddle->large.reserved = request->call == CALL_RESERVE ? request->room : 0;
        *block = block_at(puddle, 0);
    }
    return puddle != NULL;
}

FAST_PATH bool place(Thread *thread, const Request *request, Block *block) {
    Pool *pool = pool_for(request);
    // A growing heap always passes here, even when the thread has slowed so that samples are rare.
    if (pool == NULL || bin_is_empty(&thread->cache.bins[pool->bin])) {
        timeline_advance(ledger_read_clock());
    }
    return pool != NULL ? place_in_slot(thread, pool, request, block) : place_alone(request, block);
}

bool allocate_place(Thread *thread, const Request *request, Origin origin, Block *block) {
    if (UNLIKELY(origin.tally != NULL && origin.tally->needs_care) &&
        request->call != CALL_RESERVE) {
        Puddle *puddle = guard_place(thread, origin.tally, request->size, request->alignment);
        if (puddle != NULL) {
            puddle->large.owner = request->pool;
            *block = block_at(puddle, 0);
            return true;
        }
    }
    bool may_reclaim = (request->size | request->room | request->alignment) < HOPELESS_SIZE;
    while (!place(thread, request, block)) {
        if (!may_reclaim) {
            return false;
        }
        core_reclaim(thread);
        may_reclaim = false;
    }
    return true;
}

// The loader's blocks get an extension so that their release is seen: see stacks_note_loader_free.
SLOW_PATH static Record with_extension(Origin origin, Record record) {
    if (origin.sample_weight != 0 ||
        (ledger_site_at(origin.tally->site)->flags & SITE_IS_LOADERS) != 0) {
        record = extension_attach(record);
    }
    RecordExtension *extension = extension_of(record);
    if (extension != NULL) {
        extension->weight = origin.sample_weight;
        extension->born = ledger_read_clock();
    }
    return record;
}

void allocate_commit(Thread *thread, const Request *request, Origin origin, Block block) {
    Record record = record_of_state(family_of(request->call)) | thread->stamp |
                    (request->call == CALL_RESERVE ? RECORD_RESERVED : 0) |
                    block_note_size(block, request->size);
    if (origin.tally != NULL) {
        record |= (Record)origin.tally->index << RECORD_TALLY_SHIFT;
        if (UNLIKELY(origin.sample_weight != 0 || origin.tally->needs_care)) {
            record = with_extension(origin, record);
        }
        tally_add_allocation(origin.tally, thread->counts, request->size, WALL_CHUNKED_CAPACITY);
        thread->last_block = block.start;
    } else {
        counts_add_allocation(thread->counts, request->size);
    }
    block_set_record(block, record);
}

SLOW_PATH static void *allocate(const Request *request, Caller caller) {
    Thread *thread = thread_enter(request->call);
    if (thread == NULL) {
        errno = ENOMEM;
        return NULL;
    }
    if (UNLIKELY(ledger.header->unmeasured_reason != 0) && request->call == CALL_MALLOC) {
        ledger.header->unmeasured_reason = 0; // the other malloc was only a wrapper
    }
    Origin origin = allocate_origin(thread, request, caller);
    Block block = {0};
    if (allocate_place(thread, request, origin, &block)) {
        if (is_checking()) {
            paint_new(block, request->call == CALL_CALLOC ? request->size : 0, request->size);
        }
        allocate_commit(thread, request, origin, block);
        counts_settle_if_far(thread->counts);
    } else {
        errno = ENOMEM;
    }
    thread_leave(thread);
    return block.start;
}

void *allocate_block(const Request *request, Caller caller) {
    return WITHOUT_RESIDUE(allocate(request, caller));
}
