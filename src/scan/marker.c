#include "scan/marker.h"

#include <string.h>

#include "heap/hash.h"
#include "scan/interior.h"
#include "scan/reading.h"

#define WORD sizeof(uintptr_t)
#define ADDRESS_BITS (((uintptr_t)1 << 48) - 1)
#define FETCH_AHEAD 16
// From this size on it pays to ask which of a block's pages were ever touched.
#define SPARSE_SIZE (64 * KIB)

FAST_PATH size_t sieve_place(uintptr_t address) {
    return (address >> GRANULE_LOG2) / 64 % SIEVE_WORDS;
}

FAST_PATH unsigned sieve_bit(uintptr_t address) {
    return (address >> GRANULE_LOG2) % 64;
}

static void add_to_sieve(uint64_t *sieve, Extent extent) {
    size_t size = MIN(extent.size, (size_t)SIEVE_WORDS * 64 << GRANULE_LOG2);
    uintptr_t end = (uintptr_t)extent.base + size;
    for (uintptr_t at = round_down((uintptr_t)extent.base, GRANULE); at <= end; at += GRANULE) {
        sieve[sieve_place(at)] |= (uint64_t)1 << sieve_bit(at);
    }
}

bool marker_start(Marker *marker, const AddressSpace *space, bool has_closed_pages, Arena *arena) {
    *marker = (Marker){.space = space,
                       .reads_loosely = active_options.loose_pointers,
                       .has_closed_pages = has_closed_pages,
                       .phase = PHASE_REACHABLE,
                       .heap = hash_bounds(),
                       .sieve = arena_take(arena, SIEVE_WORDS, sizeof *marker->sieve)};
    if (marker->sieve == NULL) {
        return false;
    }
    uint32_t first_own_tally = ledger.header->first_own_tally;
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        const Record *records = puddle->records;
        uint8_t *marks = puddle->marks;
        size_t own = 0;
        for (size_t index = puddle_used_count(puddle); index-- > 0;) {
            bool is_live = record_is_live(records[index]);
            own += is_live && record_tally(records[index]) >= first_own_tally;
            marks[index] = is_live ? MARK_UNREACHED : MARK_NOT_LIVE;
        }
        marker->unreached += own;
        add_to_sieve(marker->sieve, puddle->extent);
    }
    return queue_init(&marker->queue, arena) &&
           holders_init(&marker->holders, marker->unreached, arena);
}

FAST_PATH void enqueue(Marker *marker, Puddle *puddle, size_t index, uint8_t mark) {
    if (UNLIKELY(!queue_push(&marker->queue, (Reached){puddle, (uint32_t)index, marker->holder}))) {
        mark |= MARK_PENDING;
        marker->has_pending = true;
    }
    puddle->marks[index] = mark;
}

void marker_add(Marker *marker, Puddle *puddle, size_t index, uint8_t mark) {
    enqueue(marker, puddle, index, mark);
}

FAST_PATH Record record_at(const Puddle *puddle, size_t index) {
    return ((const Record *)puddle->records)[index];
}

typedef enum { POINTS_PAST, POINTS_INSIDE, POINTS_AT } Aim;

static Aim aim_of_interior(const Marker *marker, Puddle *puddle, size_t index, size_t offset) {
    Block block = block_at(puddle, index);
    size_t size = block_size(block, record_at(puddle, index));
    uintptr_t start = (uintptr_t)block.start;
    if (offset > size) {
        return POINTS_PAST;
    }
    if (offset < size && marker->phase != PHASE_REACHABLE) {
        return POINTS_INSIDE; // which is now as good as at it
    }
    bool is_readable = !marker->has_closed_pages ||
                       reading_is_allowed(marker->space, (Range){start, start + size});
    return is_readable && interior_is_owning(marker->space, block.start, size, offset) ? POINTS_AT
           : offset < size ? POINTS_INSIDE
                           : POINTS_PAST;
}

// Neighbouring globals that hold blocks of one site are probably one array.
static void name_global(Marker *marker, const void *place, Record record) {
    if (record_tally(record) != marker->global_tally) {
        marker->global_tally = record_tally(record);
        marker->holder = holders_root(&marker->holders, ROOT_GLOBAL, (uintptr_t)place);
    }
}

static void meet_doubtful(Marker *marker, Puddle *puddle, size_t index) {
    uint8_t *mark = &puddle->marks[index];
    if (marker->phase == PHASE_HIDDEN) {
        if (*mark != MARK_REACHABLE && (*mark & MARK_HIDDEN) == 0) {
            enqueue(marker, puddle, index, *mark | MARK_HIDDEN);
        }
    } else if (*mark == MARK_UNREACHED && marker->phase == PHASE_REACHABLE) {
        *mark = MARK_POSSIBLE; // read in the next phase, unless a start pointer turns up
        marker->has_possible = true;
        holders_vote(&marker->holders, marker->holder, record_tally(record_at(puddle, index)));
    } else if (*mark == MARK_UNREACHED) {
        enqueue(marker, puddle, index,
                marker->phase == PHASE_POSSIBLE ? MARK_POSSIBLE : MARK_INDIRECT);
    } else if (mark == marker->leader) {
        marker->has_led_cycle = true;
    } else if (*mark == MARK_LOST) {
        *mark = MARK_INDIRECT; // an earlier leader, whose followers are marked already
    }
}

// `place` is where the word lay, or NULL if it was only a loose match.
FAST_PATH void follow(Marker *marker, uintptr_t word, const void *place) {
    size_t index;
    Puddle *puddle = hash_first_probe((const void *)word);
    if (UNLIKELY(puddle == NULL || !puddle_slot_containing(puddle, word, &index))) {
        puddle = hash_find(word, NULL);
        if (puddle == NULL || !puddle_slot_containing(puddle, word, &index)) {
            return;
        }
    }
    // Along a list there is nothing else to wait for, so all three misses should overlap.
    if (marker->queue.head == marker->queue.tail) {
        __builtin_prefetch((const void *)word);
        __builtin_prefetch((const Record *)puddle->records + index);
    }
    if ((puddle->marks[index] & MARK_STATE) <= (int)marker->phase) {
        return;
    }
    size_t offset = word - (uintptr_t)puddle_block(puddle, index);
    Aim aim = offset == 0 ? POINTS_AT : aim_of_interior(marker, puddle, index, offset);
    if (UNLIKELY(marker->is_at_globals) && aim != POINTS_PAST && place != NULL) {
        name_global(marker, place, record_at(puddle, index));
    }
    if (LIKELY(aim == POINTS_AT && marker->phase == PHASE_REACHABLE && place != NULL)) {
        enqueue(marker, puddle, index, MARK_REACHABLE);
    } else if (aim != POINTS_PAST) {
        meet_doubtful(marker, puddle, index);
    }
}

SLOW_PATH static void read_loosely(Marker *marker, Range range) {
    for (uintptr_t at = range.start; at + WORD <= range.end; at++) {
        uintptr_t word;
        memcpy(&word, (const void *)at, sizeof word);
        follow(marker, word & ADDRESS_BITS, NULL);
    }
}

FAST_PATH void read_words(Marker *marker, Range range) {
    const uintptr_t lowest = marker->heap.start;
    const size_t span = marker->heap.end - lowest;
    const uint64_t *sieve = marker->sieve;
    const uintptr_t *past = (const uintptr_t *)round_down(range.end, WORD);
    for (const uintptr_t *at = (const uintptr_t *)round_up(range.start, WORD); at < past; at++) {
        // One branch for both tests: a collector's heap is full of words that pass only the first.
        if (((*at - lowest < span) & (sieve[sieve_place(*at)] >> sieve_bit(*at))) != 0) {
            follow(marker, *at, at);
        }
    }
    if (UNLIKELY(marker->reads_loosely)) {
        read_loosely(marker, range);
    }
}

void marker_read_words(Marker *marker, Range words) {
    read_words(marker, words);
}

static void read_part(Range part, void *marker) {
    marker_read_words(marker, part);
}

void marker_read_root(Marker *marker, Range range, RootKind root, int thread) {
    marker->holder = holders_root(&marker->holders, root, (uintptr_t)thread);
    marker->is_at_globals = root == ROOT_GLOBAL;
    marker->global_tally = 0;
    // Code that was compiled at run time holds addresses inside its instructions.
    const Mapping *mapping = address_space_after(marker->space, range.start);
    marker->reads_loosely |= mapping != NULL && mapping->executable;
    reading_each_part(marker->space, range, read_part, marker);
    marker->reads_loosely = active_options.loose_pointers;
    marker->is_at_globals = false;
}

FAST_PATH void read_block(Marker *marker, Reached reached) {
    Record record = record_at(reached.puddle, reached.index);
    Block block = {reached.puddle, puddle_block(reached.puddle, reached.index), NULL};
    size_t size = block_size(block, record);
    if (marker->phase == PHASE_REACHABLE) {
        marker->unreached -= !record_is_inherited(record);
    }
    if (marker->phase == PHASE_REACHABLE || marker->phase == PHASE_POSSIBLE) {
        marker->holder =
            holders_count(&marker->holders, reached.holder, record_tally(record), size);
    }
    Range range = {(uintptr_t)block.start, (uintptr_t)block.start + size};
    if (UNLIKELY(size >= SPARSE_SIZE || marker->has_closed_pages)) {
        range.end = range.start + MIN(size, block_capacity(block)); // it may be shrinking
        reading_each_part(marker->space, range, read_part, marker);
    } else {
        read_words(marker, range);
    }
}

// The marks of what a block's first words point to. Any slot has that many words.
FAST_PATH void fetch_marks(const Reached *reached) {
    const uintptr_t *words = (const uintptr_t *)puddle_block(reached->puddle, reached->index);
    for (size_t i = 0; i < BLOCK_ALIGNMENT / WORD; i++) {
        const Puddle *target = hash_first_probe((const void *)words[i]);
        size_t index;
        if (target != NULL && puddle_slot_containing(target, words[i], &index)) {
            __builtin_prefetch(&target->marks[index]);
        }
    }
}

// A fork child need not read on through its parent's heap once its own blocks are all found.
static void drain(Marker *marker) {
    for (Reached reached; queue_pop(&marker->queue, &reached);) {
        const Reached *ahead = queue_peek(&marker->queue, 2 * FETCH_AHEAD);
        if (ahead != NULL) {
            __builtin_prefetch(puddle_block(ahead->puddle, ahead->index));
            __builtin_prefetch((const Record *)ahead->puddle->records + ahead->index);
            if (ahead[-FETCH_AHEAD].puddle->pool != NULL && !marker->has_closed_pages) {
                fetch_marks(&ahead[-FETCH_AHEAD]);
            }
        }
        if (LIKELY(marker->unreached != 0)) {
            read_block(marker, reached);
        }
    }
}

FAST_PATH void read_if_pending(Marker *marker, Puddle *puddle, size_t index, void *context) {
    (void)context;
    if ((puddle->marks[index] & MARK_PENDING) != 0) {
        marker->holder = 0;
        enqueue(marker, puddle, index, puddle->marks[index] & (uint8_t)~MARK_PENDING);
        drain(marker);
    }
}

void marker_finish(Marker *marker) {
    drain(marker);
    while (marker->has_pending) {
        marker->has_pending = false;
        marker_each_doubtful(marker, read_if_pending, NULL);
    }
}

void marker_lead(Marker *marker, Puddle *puddle, size_t index) {
    marker->leader = &puddle->marks[index];
    puddle->marks[index] = MARK_LOST;
    read_block(marker, (Reached){puddle, (uint32_t)index, 0});
    if (marker->queue.head != marker->queue.tail || marker->has_pending) {
        marker_finish(marker);
    }
}
