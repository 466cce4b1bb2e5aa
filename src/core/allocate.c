#include "core/allocate.h"

#include <errno.h>

#include "core/core.h"
#include "core/errors.h"
#include "core/failing.h"
#include "core/odd_calls.h"
#include "core/sampling.h"
#include "heap/large.h"
#include "ledger/odd_calls.h"
#include "os/residue.h"

// Giving up the quarantine cannot make room for this much.
#define HOPELESS_SIZE ((size_t)1 << 46)

// NULL if the block needs a puddle to itself.
FAST_PATH Pool *pool_for(const Request *request) {
    Policy policy = active_policy();
    size_t room = MAX(request->size, request->room);
    size_t largest =
        request->call == CALL_RESERVE ? LARGEST_ROOMY_SLOT : LARGEST_STRIDE - gap_of(policy);
    // A block that is to grow, or whose pages the program may protect, is better off alone.
    if (request->pool == NULL && room > largest && room <= LARGEST_MEDIUM_STRIDE - gap_of(policy) &&
        room == request->size && request->call != CALL_RESERVE &&
        request->alignment <= BLOCK_ALIGNMENT) {
        return &class_pools[size_class_medium(room + gap_of(policy))];
    }
    if (request->pool != NULL || room > largest || request->alignment > SMALLEST_PAGE_SIZE) {
        return request->pool;
    }
    Pool *pool = &class_pools[size_class_of(policy, request, room)];
    return pool->capacity - request->size < RECORD_SLACK ? pool : NULL;
}

// Does to a slot of the thread's cache what paint_new leaves undone.
FAST_PATH void make_blank(Block block, const Request *request) {
    size_t capacity = block.puddle->capacity;
    bool was_used = is_checking() && record_state(block_record(block)) != SLOT_FRESH;
    if (is_checking()) {
        damage_inspect_fill(block, &errors_inspection);
        block_set_record(block, record_of_state(SLOT_BUSY));
    }
    if (is_checking() && capacity > FULLY_FILLED_SIZE &&
        (!active_options.fill_freed || (was_used && request->call != CALL_CALLOC))) {
        pattern_paint_used(block.start, capacity, call_traits[request->call].new_fill[0]);
    }
    if (request->call == CALL_CALLOC) {
        paint_zeros(block.start, request->size);
    }
}

FAST_PATH bool place_in_slot(Thread *thread, Pool *pool, const Request *request, Block *block) {
    Bin *bin = &thread->cache.bins[pool->bin];
    if (bin_is_empty(bin)) {
        sampling_note_growth(thread);
    }
    Slot slot = bin_is_empty(bin) ? cache_take(&thread->cache, pool) : bin_pop(bin);
    if (slot.block == NULL || !block_containing((uintptr_t)slot.block, NULL, block)) {
        return false;
    }
    make_blank(*block, request);
    return true;
}

static Puddle *create_large(const Request *request, size_t room) {
    size_t front = has_walls() ? FRONT_WALL : 0;
    size_t rear = has_walls() ? REAR_WALL : 0;
    // Without the freed fill, all of a block's room is rid of old pointers here.
    bool is_repainted = is_checking() && !active_options.fill_freed;
    bool is_dirty;
    Puddle *puddle =
        large_create((LargeLayout){front, MIN(room, SIZE_MAX - rear) + rear,
                                   MAX(request->alignment, BLOCK_ALIGNMENT), !is_repainted},
                     &is_dirty);
    if (puddle == NULL || !is_dirty) {
        return puddle;
    }
    if (is_repainted) {
        size_t from = request->call == CALL_CALLOC ? request->size : 0;
        paint_over_stale(puddle->slots + from, puddle->large.room - from);
    }
    if (request->call == CALL_CALLOC) {
        pages_clear(puddle->slots, request->size);
    }
    return puddle;
}

static bool place_alone(Thread *thread, const Request *request, Block *block) {
    sampling_note_growth(thread);
    Puddle *puddle = create_large(request, request->call == CALL_REALLOC
                                               ? large_affordable_room(request->size, request->room)
                                               : MAX(request->size, request->room));
    if (puddle == NULL && request->call == CALL_REALLOC && request->room > request->size) {
        puddle = create_large(request, request->size);
    }
    if (puddle != NULL) {
        puddle->large.reserved = request->call == CALL_RESERVE ? request->room : 0;
        *block = block_at(puddle, 0);
    }
    return puddle != NULL;
}

bool allocate_place_anywhere(Thread *thread, const Request *request, bool is_guarded,
                             Block *block) {
    Puddle *guarded = is_guarded ? guard_place(thread, request->size, request->alignment) : NULL;
    if (UNLIKELY(guarded != NULL)) {
        guarded->large.owner = request->pool;
        *block = block_at(guarded, 0);
        return true;
    }
    Pool *pool = pool_for(request);
    bool may_reclaim = (request->size | request->room | request->alignment) < HOPELESS_SIZE;
    while (pool != NULL ? !place_in_slot(thread, pool, request, block)
                        : !place_alone(thread, request, block)) {
        if (!may_reclaim) {
            return false;
        }
        core_reclaim(thread);
        may_reclaim = false;
    }
    return true;
}

void allocate_fail(Origin origin, size_t size) {
    if (size >= ABSURD_SIZE && is_checking()) {
        ledger_count_odd_call(
            (OddCallRow){.oddity = ODD_ABSURD_SIZE, .site = origin.tally->site, .size = size});
    }
    failing_correct((int64_t)-size);
    errno = ENOMEM;
}

SLOW_PATH static void *allocate_in_full(Thread *thread, const Request *request, Origin origin) {
    void *start = NULL;
    residue_note_depth();
    if (UNLIKELY(failing_is_on) && failing_refuses(thread, origin.tally, request->size, 0)) {
        errno = ENOMEM;
    } else if (is_checking() ? allocate(debug_mode(), thread, request, origin, &start)
                             : allocate(FAST_MODE, thread, request, origin, &start)) {
        counts_settle_if_far(thread->counts);
    } else {
        allocate_fail(origin, request->size);
    }
    return start;
}

SLOW_PATH static void *enter_and_allocate(const Request *request, Caller caller) {
    Thread *thread = thread_enter(request->call);
    if (thread == NULL) {
        errno = ENOMEM;
        return NULL;
    }
    if (UNLIKELY(ledger.header->unmeasured_reason != 0) && request->call == CALL_MALLOC) {
        ledger.header->unmeasured_reason = 0; // the other malloc was only a wrapper
    }
    void *start = allocate_in_full(thread, request, origin_find(thread, request, caller));
    thread_leave(thread);
    return start;
}

void *allocate_block(const Request *request, Caller caller) {
    return fast_mode_thread != NULL ? enter_and_allocate(request, caller)
                                    : WITHOUT_RESIDUE(enter_and_allocate(request, caller));
}

void *allocate_block_from(const Request *request, Tally *tally) {
    return WITHOUT_RESIDUE(allocate_in_full(debug_mode_thread, request, (Origin){.tally = tally}));
}
