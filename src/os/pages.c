#include "os/pages.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/emulator.h"
#include "os/system_call.h"

#define SEAM_SPACING ((uintptr_t)1 << 32)
#define SEAM_MARGIN (64 * KIB)

static uint64_t refusals;
static ZEROED_BY_FORK bool makes_unlocked;
static THREAD_LOCAL bool keeps_apart;

size_t page_size(void) {
    static size_t size;
    if (LOAD_RELAXED(size) == 0) {
        STORE_RELAXED(size, getauxval(AT_PAGESZ));
    }
    return LOAD_RELAXED(size);
}

// One page is mapped, unlocked and then grown, since what mremap adds is locked only if the
// mapping is.
static long map_unlocked(void *place, size_t size, int protection, int flags, int descriptor,
                         uint64_t offset) {
    long seed = SYSTEM_CALL(SYS_mmap, 0, page_size(), protection, flags, descriptor, offset);
    if (system_call_failed(seed)) {
        return seed;
    }
    pages_unlock((void *)seed, page_size());
    long result = SYSTEM_CALL(SYS_mremap, seed, page_size(), size,
                              MREMAP_MAYMOVE | (place != NULL ? MREMAP_FIXED : 0), place);
    if (system_call_failed(result)) {
        pages_unmap((void *)seed, page_size());
    }
    return result;
}

Range pages_around(Range range) {
    return (Range){round_down(range.start, page_size()), round_up(range.end, page_size())};
}

bool pages_keep_apart(bool is_on) {
    bool was_on = keeps_apart;
    keeps_apart = is_on;
    return was_on;
}

// The system fills the addresses next to the libraries first. This is a 64th of the way down from
// them, and only a hint.
static void *place_apart(size_t size) {
    static size_t taken;
    uintptr_t library = (uintptr_t)&taken;
    return (void *)(round_down(library - library / 64, HUGE_PAGE_SIZE) - ATOMIC_ADD(taken, size));
}

void *pages_map_as(void *place, size_t size, int protection, int flags, int descriptor,
                   uint64_t offset) {
    void *hint = place == NULL && keeps_apart ? place_apart(size) : place;
    long result = pages_are_made_unlocked()
                      ? map_unlocked(place, size, protection, flags, descriptor, offset)
                      : SYSTEM_CALL(SYS_mmap, hint, size, protection,
                                    flags | (place != NULL ? MAP_FIXED : 0), descriptor, offset);
    return system_call_failed(result) ? NULL : (void *)result;
}

void *pages_map(size_t size) {
    void *start =
        pages_map_as(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == NULL) {
        ATOMIC_ADD(refusals, 1);
    }
    return start;
}

static size_t soft_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM_CALL(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

size_t pages_limit(void) {
    size_t addresses = soft_limit(RLIMIT_AS);
    size_t data = soft_limit(RLIMIT_DATA);
    return MIN(addresses, data);
}

static char *map_aligned(size_t size, size_t alignment, size_t skew) {
    // Mappings are laid end to end, so after one aligned mapping the next usually is too. Trying
    // that first keeps neighbours adjacent, and the kernel then counts them as one.
    char *start = pages_map(size);
    if (start == NULL || ((uintptr_t)start + skew) % alignment == 0) {
        return start;
    }
    pages_unmap(start, size);

    size_t padded;
    if (__builtin_add_overflow(size, alignment - page_size(), &padded)) {
        return NULL;
    }
    start = pages_map(padded);
    if (start == NULL) {
        return NULL;
    }
    size_t before = round_up((uintptr_t)start + skew, alignment) - skew - (uintptr_t)start;
    pages_unmap(start, before);
    pages_unmap(start + before + size, padded - before - size);
    return start + before;
}

// A dead pointer whose low half has been overwritten by a small number points close to a multiple
// of 4 GiB. Stacks are full of such words, and they would hide the leak of a block that lay there.
// So the addresses around a seam stay mapped and unused, which keeps later mappings off them too.
void *pages_map_aligned(size_t size, size_t alignment, size_t skew) {
    for (;;) {
        char *start = map_aligned(size, alignment, skew);
        uintptr_t end = (uintptr_t)start + size;
        uintptr_t seam = round_down(end + SEAM_MARGIN - 1, SEAM_SPACING);
        Range kept = {MAX(seam - SEAM_MARGIN, (uintptr_t)start), MIN(seam + SEAM_MARGIN, end)};
        if (start == NULL || seam == 0 || kept.start >= kept.end || size > SEAM_SPACING / 4) {
            return start;
        }
        pages_unmap(start, kept.start - (uintptr_t)start);
        pages_unmap((void *)kept.end, end - kept.end);
    }
}

void pages_unmap(void *start, size_t size) {
    if (size != 0 && SYSTEM_CALL(SYS_munmap, start, size) != 0) {
        pages_purge(start, size);
    }
}

bool pages_resize(void *start, size_t old_size, size_t new_size) {
    return !system_call_failed(SYSTEM_CALL(SYS_mremap, start, old_size, new_size, 0));
}

// mremap counts what it adds against the limits while the target is still mapped.
static bool has_room_for(size_t size) {
    if (size == 0 || pages_limit() == SIZE_MAX) {
        return true;
    }
    void *probe = pages_map(size);
    pages_unmap(probe, probe != NULL ? size : 0);
    return probe != NULL;
}

void *pages_move(void *start, size_t old_size, size_t new_size, Move move) {
    if (move == MOVE_CONTENTS && !kernel_traits()->can_move_contents) {
        return NULL;
    }
    const int keep_old_mapping = 4; // MREMAP_DONTUNMAP, which older headers lack
    int flags = MREMAP_MAYMOVE | MREMAP_FIXED | (move == MOVE_CONTENTS ? keep_old_mapping : 0);
    // At the same offset within a huge page, the kernel moves whole page tables.
    size_t skew = (size_t)-(uintptr_t)start % HUGE_PAGE_SIZE;
    void *target = pages_map_aligned(new_size, HUGE_PAGE_SIZE, skew);
    if (target == NULL) {
        return NULL;
    }
    if (!has_room_for(move == MOVE_CONTENTS ? new_size : new_size - old_size)) {
        pages_unmap(target, new_size);
        return NULL;
    }
    long result = SYSTEM_CALL(SYS_mremap, start, old_size, new_size, flags, target);
    if (!system_call_failed(result)) {
        // This call matters only under Valgrind, which may give the added part another mapping's
        // protection.
        pages_protect((char *)target + old_size, new_size - old_size, PROT_READ | PROT_WRITE);
        return target;
    }
    // The kernel may have unmapped the target before it failed, and another thread may have the
    // addresses by now. Only a call refused outright is sure to have left them ours.
    if (result == -EINVAL || result == -EPERM) {
        pages_unmap(target, new_size);
    }
    return NULL;
}

void *pages_grow_tightly(void *start, size_t old_size, size_t new_size, size_t alignment) {
    size_t padded = new_size + alignment;
    long result = SYSTEM_CALL(SYS_mremap, start, old_size, padded, MREMAP_MAYMOVE);
    if (system_call_failed(result)) {
        return NULL;
    }
    char *moved = (char *)result;
    size_t shift = round_up((uintptr_t)moved, alignment) - (uintptr_t)moved;
    if (shift != 0) {
        memmove(moved + shift, moved, old_size);
    }
    pages_unmap(moved, shift);
    pages_unmap(moved + shift + new_size, alignment - shift);
    return moved + shift;
}

bool pages_purge(void *start, size_t size) {
    return SYSTEM_CALL(SYS_madvise, start, size, MADV_DONTNEED) == 0;
}

void pages_discard(const void *items, size_t count, size_t item_size) {
    const size_t smallest = 16 * KIB;
    uintptr_t start = round_up((uintptr_t)items, page_size());
    uintptr_t end = round_down((uintptr_t)items + count * item_size, page_size());
    if (end >= start + smallest) {
        pages_purge((void *)start, end - start);
    }
}

void pages_prefer_huge(void *start, size_t size) {
    SYSTEM_CALL(SYS_madvise, start, size, MADV_HUGEPAGE);
}

void pages_avoid_huge(void *start, size_t size) {
    SYSTEM_CALL(SYS_madvise, start, size, MADV_NOHUGEPAGE);
}

bool pages_protect(void *start, size_t size, int protection) {
    return SYSTEM_CALL(SYS_mprotect, start, size, protection) == 0;
}

bool pages_lock(void *start, size_t size, bool on_fault) {
    return (on_fault ? SYSTEM_CALL(SYS_mlock2, start, size, MLOCK_ONFAULT)
                     : SYSTEM_CALL(SYS_mlock, start, size)) == 0;
}

void pages_unlock(void *start, size_t size) {
    SYSTEM_CALL(SYS_munlock, start, size);
}

void pages_make_unlocked(bool is_on) {
    STORE_RELAXED(makes_unlocked, is_on);
}

bool pages_are_made_unlocked(void) {
    return LOAD_RELAXED(makes_unlocked);
}

bool pages_readable(uintptr_t address) {
    // A requeue of no waiters only reads the word. Any sandbox that allows malloc allows futex.
    uintptr_t word = round_down(address, sizeof(uint32_t));
    long result = SYSTEM_CALL(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0);
    if (result >= 0 || result == -EAGAIN || result == -EFAULT) {
        return result != -EFAULT;
    }
    // A sandbox that refuses that futex operation may allow rt_sigprocmask, which reads the signal
    // set before it rejects the operation.
    const int no_such_operation = -1;
    return address >= sizeof(uint64_t) &&
           SYSTEM_CALL(SYS_rt_sigprocmask, no_such_operation, round_down(address, sizeof(uint64_t)),
                       NULL, sizeof(uint64_t)) == -EINVAL;
}

// Most of a large block is all in memory or all absent, so eight entries are tried at once.
static size_t count_alike(const unsigned char *entries, size_t count) {
    return count >= 8 && memcmp(entries, entries + 1, 4) == 0 &&
                   memcmp(entries, entries + 4, 4) == 0
               ? 8
               : 1;
}

bool pages_each_resident(Range range, void (*visit)(Range run, void *context), void *context) {
    unsigned char resident[1024];
    size_t page = page_size();
    Range run = {range.start, range.start};
    for (uintptr_t at = round_down(range.start, page); at < range.end;) {
        size_t count = MIN(sizeof resident, round_up(range.end - at, page) / page);
        if (!kernel_traits()->shows_own_pages ||
            SYSTEM_CALL(SYS_mincore, at, count * page, resident) != 0) {
            return false;
        }
        for (size_t i = 0, alike; i < count; i += alike) {
            alike = count_alike(resident + i, count - i);
            at += alike * page;
            // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the kernel set it
            if ((resident[i] & 1) != 0) {
                run.end = MIN(at, range.end);
                continue;
            }
            if (run.start < run.end) {
                visit(run, context);
            }
            run = (Range){at, at};
        }
    }
    if (run.start < run.end) {
        visit(run, context);
    }
    return true;
}

// What is not resident may still be in swap, so it is purged rather than skipped.
static void clear_absent(uintptr_t start, uintptr_t end) {
    if (start < end && !pages_purge((void *)start, end - start)) {
        memset((void *)start, 0, end - start);
    }
}

static void clear_resident(Range run, void *context) {
    uintptr_t *cleared = context;
    clear_absent(*cleared, run.start);
    memset((void *)run.start, 0, run.end - run.start);
    *cleared = run.end;
}

void pages_clear(void *start, size_t size) {
    uintptr_t end = (uintptr_t)start + size;
    Range whole = {round_up((uintptr_t)start, page_size()), round_down(end, page_size())};
    if (whole.end <= whole.start + 64 * KIB) {
        memset(start, 0, size);
        return;
    }
    memset(start, 0, whole.start - (uintptr_t)start);
    uintptr_t cleared = whole.start;
    pages_each_resident(whole, clear_resident, &cleared);
    clear_absent(cleared, whole.end);
    memset((void *)whole.end, 0, end - whole.end);
}

uint64_t pages_refusals(void) {
    return LOAD_RELAXED(refusals);
}
