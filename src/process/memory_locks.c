#include "process/memory_locks.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "base/sort.h"
#include "core/core.h"
#include "core/own_ranges.h"
#include "heap/locking.h"
#include "os/arch.h"
#include "os/mappings.h"
#include "os/process.h"
#include "os/system_call.h"
#include "process/life.h"

// What glibc's malloc adds to a block, on average.
#define GLIBC_OVERHEAD 16

// Walls, caches and the quarantine may take this share of the limit, so that a small heap is
// locked whole.
#define SLACK_ONE_IN 8

static size_t limit;
static ZEROED_BY_FORK int unlimited_flags; // of an mlockall that the kernel was given as it came

// Puddle's own ranges, in whole pages: each key is a start, and its value the end.
typedef struct {
    Arena *arena;
    Ranked *list;
    size_t count;
    size_t capacity;
} OwnRanges;

// Privileges count only in the first user namespace, so the kernel itself is asked.
static bool is_limited(void) {
    struct rlimit locked = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &locked);
    if (locked.rlim_cur > PTRDIFF_MAX) {
        return false;
    }
    limit = locked.rlim_cur;
    long probe = SYSTEM_CALL(SYS_mmap, 0, limit + page_size(), PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    if (!system_call_failed(probe)) {
        SYSTEM_CALL(SYS_munmap, probe, limit + page_size());
    }
    return probe == -EAGAIN;
}

static size_t heap_size_under_glibc(void) {
    Amount live = ledger_totals().live;
    return live.bytes + live.blocks * GLIBC_OVERHEAD;
}

static size_t heap_allowance(void) {
    return heap_size_under_glibc() + limit / SLACK_ONE_IN;
}

static void add_own(Range range, void *context) {
    OwnRanges *own = context;
    Ranked *list = arena_grow(own->arena, own->list, &own->capacity, own->count + 1, sizeof *list);
    if (list != NULL) {
        own->list = list;
        list[own->count++] = (Ranked){pages_around(range).start, pages_around(range).end};
    }
}

static void add_scratch(void *start, size_t size, void *context) {
    add_own((Range){(uintptr_t)start, (uintptr_t)start + size}, context);
}

// The kernel merges neighbouring mappings, so Puddle's have to be cut out of the list.
static void each_program_range(const AddressSpace *space, const OwnRanges *own,
                               void (*visit)(Range range, void *context), void *context) {
    const Ranked *next = own->list;
    const Ranked *past = own->list + own->count;
    uintptr_t at = 0;
    for (const Mapping *mapping = space->list; mapping < space->list + space->count; mapping++) {
        for (at = MAX(at, mapping->range.start); at < mapping->range.end;) {
            bool meets_own = next < past && next->key < mapping->range.end;
            uintptr_t end = meets_own ? next->key : mapping->range.end;
            if (at < end) {
                visit((Range){at, end}, context);
            }
            at = meets_own ? MAX(at, next->value) : end;
            next += meets_own;
        }
    }
}

static void add_size(Range range, void *total) {
    *(size_t *)total += range.end - range.start;
}

// As in mlockall, a page that cannot be brought in is no error.
static void lock_range(Range range, void *flags) {
    pages_lock((void *)range.start, range.end - range.start, (*(int *)flags & MCL_ONFAULT) != 0);
}

static void unlock_range(Range range, void *) {
    pages_unlock((void *)range.start, range.end - range.start);
}

static int lock_program(int flags) {
    Arena arena = {0};
    AddressSpace space;
    address_space_open(&space, &arena);
    OwnRanges own = {.arena = &arena};
    own_ranges_each(add_own, &own);
    arena_each_mapping(&arena, add_scratch, &own);
    sort_ascending(own.list, own.count);

    int result = -ENOSYS;
    if (space.list != NULL && !arena.exhausted) {
        size_t total = heap_size_under_glibc();
        each_program_range(&space, &own, add_size, &total);
        result = total <= limit ? 0 : -ENOMEM;
    }
    if (result == 0) {
        // Only munlockall makes the kernel forget an earlier MCL_FUTURE.
        if ((flags & MCL_FUTURE) == 0 && pages_are_made_unlocked()) {
            SYSTEM_CALL(SYS_munlockall);
        }
        own_ranges_each(unlock_range, NULL);
        each_program_range(&space, &own, lock_range, &flags);
    }
    address_space_close(&space);
    arena_release(&arena);
    return result;
}

static void lock_heap(int flags) {
    pages_make_unlocked((flags & MCL_FUTURE) != 0);
    locking_start((LockingPolicy){heap_allowance, .current = (flags & MCL_CURRENT) != 0,
                                  .future = (flags & MCL_FUTURE) != 0,
                                  .on_fault = (flags & MCL_ONFAULT) != 0});
}

// -ENOSYS if this cannot be done, and nothing has changed.
static int lock_within_limit(int flags) {
    core_each_lock(lock_acquire);
    int result = (flags & MCL_CURRENT) != 0 ? lock_program(flags) : 0;
    if (result == 0 && (flags & MCL_FUTURE) != 0) {
        result = (int)SYSTEM_CALL(SYS_mlockall, flags & ~MCL_CURRENT);
    }
    if (result == 0) {
        lock_heap(flags);
    }
    core_each_lock(lock_release);
    return result;
}

static bool are_valid(int flags) {
    return (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) == 0 && (flags & ~MCL_ONFAULT) != 0;
}

static int as_libc(int result) {
    if (result != 0) {
        errno = -result;
    }
    return result != 0 ? -1 : 0;
}

int memory_locks_lock_all(int flags) {
    bool may_stand_in = are_valid(flags) && life_start() && process_owns_memory() &&
                        system_call_allowed(SYS_mlock) && is_limited();
    int result = may_stand_in ? lock_within_limit(flags) : -ENOSYS;
    if (result == 0) {
        unlimited_flags = 0;
    } else if (result == -ENOSYS) {
        result = (int)arch_system_call(SYS_mlockall, (const long[6]){flags});
        unlimited_flags = result == 0 ? flags : unlimited_flags;
    }
    return as_libc(result);
}

int memory_locks_unlock_all(void) {
    int result = (int)arch_system_call(SYS_munlockall, (const long[6]){0});
    if (result == 0 && life_has_started() && process_owns_memory()) {
        core_each_lock(lock_acquire);
        pages_make_unlocked(false);
        locking_forget();
        unlimited_flags = 0;
        core_each_lock(lock_release);
    }
    return as_libc(result);
}

void memory_locks_note_new_rights(void) {
    if (unlimited_flags != 0 && process_owns_memory() && is_limited()) {
        core_each_lock(lock_acquire);
        own_ranges_each(unlock_range, NULL);
        lock_heap(unlimited_flags | MCL_CURRENT);
        unlimited_flags = 0;
        core_each_lock(lock_release);
    }
}
