#include "core/guard.h"

#include <sys/mman.h>

#include "core/errors.h"
#include "core/stacks.h"
#include "heap/large.h"
#include "os/arch.h"
#include "os/mappings.h"
#include "os/process.h"

#define RETIRED_LIMIT 4096

// Each block splits a mapping in up to three. A quarter of the limit stays the program's.
#define BLOCKS_PER_8_MAPPINGS 3

// The program may need more than its quarter. So the mappings are counted as the blocks multiply,
// ever less often since that takes ever longer, and a share of the limit is left free.
#define LEAST_BLOCKS_BETWEEN_COUNTS 256
#define FREE_MAPPINGS_ONE_IN 32

static Lock lock;
static Puddle *retired[RETIRED_LIMIT];
static size_t retired_first;
static size_t retired_count;
static size_t block_count; // retired ones too
static size_t block_limit;
static size_t mapping_limit;
static size_t next_count_at = LEAST_BLOCKS_BETWEEN_COUNTS;

void guard_start(void) {
    if (active_options.guard.enabled) {
        mapping_limit = process_mapping_limit();
        block_limit = mapping_limit / 8 * BLOCKS_PER_8_MAPPINGS;
    }
}

static bool is_below_limit(void) {
    size_t blocks = LOAD_RELAXED(block_count);
    if (blocks >= LOAD_RELAXED(next_count_at)) {
        STORE_RELAXED(next_count_at, blocks + MAX(blocks / 8, LEAST_BLOCKS_BETWEEN_COUNTS));
        size_t taken = address_space_count_mappings() + mapping_limit / FREE_MAPPINGS_ONE_IN;
        size_t affordable = blocks + (mapping_limit - MIN(taken, mapping_limit)) / 2;
        STORE_RELAXED(block_limit, MIN(LOAD_RELAXED(block_limit), affordable));
    }
    return blocks < LOAD_RELAXED(block_limit);
}

static void destroy(Puddle *puddle) {
    // If its pages cannot be opened again, they must never be handed out again.
    if (pages_protect(puddle->extent.base, puddle->extent.size, PROT_READ | PROT_WRITE)) {
        errors_remember_puddle(puddle);
        large_destroy(puddle);
        __atomic_sub_fetch(&block_count, 1, __ATOMIC_RELAXED);
    }
}

// With the lock held.
static Puddle *take_oldest_retired(void) {
    if (retired_count == 0) {
        return NULL;
    }
    retired_count--;
    return retired[retired_first++ % RETIRED_LIMIT];
}

static bool release_oldest(void) {
    lock_acquire(&lock);
    Puddle *oldest = take_oldest_retired();
    lock_release(&lock);
    if (oldest != NULL) {
        destroy(oldest);
    }
    return oldest != NULL;
}

// Moves the block against its guard page, and returns that.
static char *lay_out(Puddle *puddle, size_t size, size_t alignment) {
    if (active_options.guard_side == GUARD_AT_START) {
        puddle->large.front = 0;
        return puddle->slots - page_size();
    }
    char *guard = puddle->extent.base + puddle->extent.size - page_size();
    puddle->slots = (char *)round_down((uintptr_t)guard - size, alignment);
    puddle->large.front = (size_t)(puddle->slots - puddle->extent.base);
    puddle->large.room = (size_t)(guard - puddle->slots);
    return guard;
}

static Puddle *create(size_t size, size_t alignment) {
    bool is_dirty;
    LargeLayout layout = {.front = page_size(),
                          .room = size + page_size(),
                          .alignment = MAX(alignment, BLOCK_ALIGNMENT)};
    Puddle *puddle = layout.room > size ? large_create(layout, &is_dirty) : NULL;
    if (puddle == NULL) {
        return NULL;
    }
    if (is_dirty) {
        pages_clear(puddle->extent.base, puddle->extent.size);
    }
    char *guard = lay_out(puddle, size, MAX(alignment, active_options.guard_align));
    if (!pages_protect(guard, page_size(), PROT_NONE)) {
        large_destroy(puddle);
        return NULL;
    }
    puddle->large.is_guarded = true;
    ATOMIC_ADD(block_count, 1);
    return puddle;
}

Puddle *guard_place(Thread *thread, size_t size, size_t alignment) {
    bool has_room = is_below_limit() || release_oldest();
    Puddle *puddle = has_room ? create(size, alignment) : NULL;
    ++*(puddle != NULL ? &thread->counts->guarded : &thread->counts->guard_fallbacks);
    return puddle;
}

void guard_retire(Puddle *puddle) {
    pages_protect(puddle->extent.base, puddle->extent.size, PROT_NONE);
    pages_purge(puddle->extent.base, puddle->extent.size);
    lock_acquire(&lock);
    Puddle *oldest = retired_count == RETIRED_LIMIT ? take_oldest_retired() : NULL;
    retired[(retired_first + retired_count++) % RETIRED_LIMIT] = puddle;
    lock_release(&lock);
    if (oldest != NULL) {
        destroy(oldest);
    }
}

void guard_release_all(void) {
    while (release_oldest()) {
    }
}

bool guard_explain_fault(uintptr_t address, const ucontext_t *context) {
    Puddle *puddle = hash_find(address, NULL);
    if (puddle == NULL || puddle->pool != NULL || !puddle->large.is_guarded) {
        return false;
    }
    Block block = block_at(puddle, 0);
    Record record = block_record(block);
    int64_t offset = (int64_t)(address - (uintptr_t)block.start);
    bool is_freed = record_state(record) == SLOT_FREED;
    // A fault inside a live block comes from the program's own mprotect.
    bool is_inside = offset >= 0 && (size_t)offset < puddle->large.room;
    Thread *thread = is_freed || !is_inside ? thread_enter(CALL_FAULT) : NULL;
    if (thread == NULL) {
        return false;
    }
    ErrorKind kind = is_freed     ? ERROR_USE_AFTER_FREE
                     : offset < 0 ? ERROR_UNDERFLOW
                                  : ERROR_OVERFLOW;
    Finding finding = finding_about(kind, block, record);
    Access access = arch_faulting_access(context);
    finding.detail = access == ACCESS_READ ? "read" : access == ACCESS_WRITE ? "write" : NULL;
    finding.row.at_guard = true;
    finding.row.offset = offset;
    finding.row.found_at = stacks_site_at_signal(thread, context);
    errors_report(thread, &finding);
    thread_leave(thread);
    return true;
}

void guard_each_lock(LockAction *action) {
    action(&lock);
}
