#include "scan/scanner.h"

#include <string.h>

#include "heap/hash.h"
#include "scan/interior.h"
#include "scan/owners.h"
#include "scan/reading.h"

#define WORD sizeof(uintptr_t)
#define LOW_TAG_LIMIT 8
#define LARGEST_STRUCTURE (64 * KIB)
#define FETCH_AHEAD 16
// From this size on it pays to ask which of a block's pages were ever touched.
#define SPARSE_SIZE (64 * KIB)

FAST_PATH void enqueue(Scanner *scanner, Puddle *puddle, size_t index, uint8_t reach) {
    if (UNLIKELY(
            !queue_push(&scanner->queue, (Reached){puddle, (uint32_t)index, scanner->holder}))) {
        reach |= REACH_PENDING;
        scanner->has_pending = true;
    }
    puddle->reach[index] = reach;
}

void scanner_add(Scanner *scanner, Puddle *puddle, size_t index, uint8_t reach) {
    enqueue(scanner, puddle, index, reach);
}

FAST_PATH Record record_at(const Puddle *puddle, size_t index) {
    return ((const Record *)puddle->records)[index];
}

typedef enum { POINTS_PAST, POINTS_INSIDE, POINTS_AT } Aim;

static Aim aim_of_interior(const Scanner *scanner, Puddle *puddle, size_t index, size_t offset) {
    ScannedBlock block = scanner_block(scanner, puddle, index);
    size_t size = block.size;
    uintptr_t start = (uintptr_t)block.start;
    if (offset > size) {
        return POINTS_PAST;
    }
    if (offset < size && scanner->phase != PHASE_REACHABLE) {
        return POINTS_INSIDE; // which is now as good as at it
    }
    bool is_readable =
        scanner_is_of_items(scanner, puddle)
            ? scanner->items.list[index].can_be_read_whole
            : !scanner->has_closed_pages ||
                  address_space_can_read(scanner->space, (Range){start, start + size});
    return is_readable && interior_is_owning(scanner->space, block.start, size, offset) ? POINTS_AT
           : offset < size ? POINTS_INSIDE
                           : POINTS_PAST;
}

// Neighbouring globals that hold blocks of one site are probably one array.
static void name_global(Scanner *scanner, const void *place, Record record) {
    if (record_tally(record) != scanner->global_tally) {
        scanner->global_tally = record_tally(record);
        scanner->holder = holders_root(&scanner->holders, ROOT_GLOBAL, (uintptr_t)place);
    }
}

static void meet_doubtful(Scanner *scanner, Puddle *puddle, size_t index) {
    uint8_t *reach = &puddle->reach[index];
    if (scanner->phase == PHASE_OWNED) {
        owners_meet(scanner->owners, puddle, index);
    } else if (*reach == REACH_UNREACHED && scanner->phase == PHASE_REACHABLE) {
        *reach = REACH_POSSIBLE; // read in the next phase, unless a start pointer turns up
        scanner->has_possible = true;
        holders_vote(&scanner->holders, scanner->holder, record_tally(record_at(puddle, index)));
    } else if (*reach == REACH_UNREACHED) {
        enqueue(scanner, puddle, index,
                scanner->phase == PHASE_POSSIBLE ? REACH_POSSIBLE : REACH_INDIRECT);
    } else if (reach == scanner->leader) {
        scanner->has_led_cycle = true;
    } else if (*reach == REACH_LOST) {
        *reach = REACH_INDIRECT; // an earlier leader, whose followers are sorted already
    }
}

static bool is_skipped(const Scanner *scanner, uintptr_t place) {
    const Ranked *words = last_up_to(scanner->skipped, scanner->skipped_count, place);
    return words != NULL && place < words->value;
}

// Every kind but WORD_PLAIN is doubtful.
typedef enum {
    WORD_PLAIN,
    WORD_LOOSE,
    // Tagged or NaN-boxed. Other data could match by chance, so only a block's start counts,
    // whatever tag it has in its low bits.
    WORD_TAGGED,
    // The kernel holds it. In the middle of a small block it is probably a member's address, from
    // which the program finds the whole. In a large one it is an entry of a table, which does not
    // lead to the table.
    WORD_KERNELS,
} WordKind;

// A word points `offset` bytes into a block. `place` is where the word lay. A doubtful word can
// make its target no more than possible.
FAST_PATH void meet(Scanner *scanner, Puddle *puddle, size_t index, size_t offset,
                    const void *place, WordKind kind) {
    if ((puddle->reach[index] & REACH_STATE) <= (int)scanner->phase ||
        (UNLIKELY(scanner->skipped_count != 0) && is_skipped(scanner, (uintptr_t)place))) {
        return;
    }
    Aim aim = offset == 0 ? POINTS_AT : aim_of_interior(scanner, puddle, index, offset);
    if (UNLIKELY(scanner->is_at_globals) && aim != POINTS_PAST) {
        name_global(scanner, place, record_at(puddle, index));
    }
    if (LIKELY(aim == POINTS_AT && scanner->phase == PHASE_REACHABLE && kind == WORD_PLAIN)) {
        enqueue(scanner, puddle, index, REACH_REACHABLE);
    } else if (aim != POINTS_PAST) {
        meet_doubtful(scanner, puddle, index);
    }
}

FAST_PATH Puddle *find_slot(uintptr_t address, size_t *index) {
    Puddle *puddle = hash_first_probe((const void *)address);
    if (LIKELY(puddle != NULL && puddle_slot_containing(puddle, address, index))) {
        return puddle;
    }
    puddle = hash_find(address, NULL);
    return puddle != NULL && puddle_slot_containing(puddle, address, index) ? puddle : NULL;
}

Puddle *scanner_find(Scanner *scanner, uintptr_t address, size_t *index) {
    *index = scanned_items_find(&scanner->items, address);
    return *index != 0 ? &scanner->items.puddle : find_slot(address, index);
}

// For a plain word, in a program that has no items.
FAST_PATH void follow_quickly(Scanner *scanner, uintptr_t word, const void *place) {
    size_t index;
    Puddle *puddle = find_slot(word, &index);
    if (puddle == NULL) {
        return;
    }
    // Along a list there is nothing else to wait for, so all three misses should overlap.
    if (scanner->queue.head == scanner->queue.tail) {
        __builtin_prefetch((const void *)word);
        __builtin_prefetch((const Record *)puddle->records + index);
    }
    meet(scanner, puddle, index, word - (uintptr_t)puddle_block(puddle, index), place, WORD_PLAIN);
}

SLOW_PATH static void follow(Scanner *scanner, uintptr_t address, const void *place,
                             WordKind kind) {
    size_t index;
    Puddle *puddle = scanner_find(scanner, address, &index);
    if (puddle == NULL) {
        return;
    }
    ScannedBlock block = scanner_block(scanner, puddle, index);
    size_t offset = address - (uintptr_t)block.start;
    if (offset < LOW_TAG_LIMIT || kind < WORD_TAGGED ||
        (kind == WORD_KERNELS && block.size <= LARGEST_STRUCTURE)) {
        meet(scanner, puddle, index, offset, place, kind);
    }
}

void scanner_read_kernel_word(Scanner *scanner, uintptr_t word) {
    follow(scanner, word & scanner->address_bits, NULL, WORD_KERNELS);
}

// One branch for both tests: a collector's heap is full of words that pass only the first.
FAST_PATH bool may_be_in_heap(Range heap, const uint64_t *sieve, uintptr_t address) {
    return ((address - heap.start < heap.end - heap.start) &
            (sieve[sieve_place(address)] >> sieve_bit(address))) != 0;
}

SLOW_PATH static void read_loosely(Scanner *scanner, Range range) {
    for (uintptr_t at = range.start; at + WORD <= range.end; at++) {
        uintptr_t word;
        memcpy(&word, (const void *)at, sizeof word);
        if (may_be_in_heap(scanner->heap, scanner->sieve, word & scanner->address_bits)) {
            follow(scanner, word & scanner->address_bits, (const void *)at, WORD_LOOSE);
        }
    }
}

FAST_PATH void read_words(Scanner *scanner, Range range, bool has_items) {
    const Range heap = scanner->heap;
    const uintptr_t address_bits = scanner->address_bits;
    const uint64_t *sieve = scanner->sieve;
    const uintptr_t *past = (const uintptr_t *)round_down(range.end, WORD);
    for (const uintptr_t *at = (const uintptr_t *)round_up(range.start, WORD); at < past; at++) {
        uintptr_t address = *at & address_bits;
        if (!may_be_in_heap(heap, sieve, address)) {
            continue;
        }
        if (LIKELY(address == *at) && !has_items) {
            follow_quickly(scanner, address, at);
        } else {
            follow(scanner, address, at, address == *at ? WORD_PLAIN : WORD_TAGGED);
        }
    }
    if (UNLIKELY(scanner->reads_loosely)) {
        read_loosely(scanner, range);
    }
}

// The words of a released item are stale, but for the links of a pool's free list, which may be the
// only way to a block whose items are all released.
static void read_free_list_links(Scanner *scanner, Range range) {
    const ScannedItems *items = &scanner->items;
    for (uintptr_t at = round_up(range.start, WORD); at + WORD <= range.end; at += WORD) {
        uintptr_t word = *(const uintptr_t *)at;
        if (may_be_in_heap(scanner->heap, scanner->sieve, word) &&
            items->list[scanned_items_piece(items, word)->value].is_released) {
            follow(scanner, word, (const void *)at, WORD_PLAIN);
        }
    }
}

// An item's words are read when it is reached, and not as part of the memory that it lies in.
SLOW_PATH static void read_around_items(Scanner *scanner, Range range) {
    const ScannedItems *items = &scanner->items;
    const Ranked *past = items->pieces + items->piece_count;
    for (const Ranked *piece = scanned_items_piece(items, range.start);
         piece < past && piece->key < range.end; piece++) {
        Range part = {MAX(range.start, piece->key),
                      piece + 1 < past ? MIN(range.end, piece[1].key) : range.end};
        const ScannedItem *item = &items->list[piece->value];
        if (piece->value == scanner->in_item || (item->is_released && scanner->is_at_stack)) {
            read_words(scanner, part, true);
        } else if (item->is_released && item->container == scanner->in_item) {
            read_free_list_links(scanner, part);
        }
    }
}

void scanner_read_words(Scanner *scanner, Range words) {
    if (UNLIKELY(scanner->items.count != 0)) {
        read_around_items(scanner, words);
    } else {
        read_words(scanner, words, false);
    }
}

static void read_part(Range part, void *scanner) {
    scanner_read_words(scanner, part);
}

void scanner_read_root(Scanner *scanner, Range range, RootKind root, int thread) {
    scanner->holder = holders_root(&scanner->holders, root, (uintptr_t)thread);
    scanner->is_at_globals = root == ROOT_GLOBAL;
    scanner->is_at_stack = root == ROOT_THREAD;
    scanner->global_tally = 0;
    // Code that was compiled at run time holds addresses inside its instructions.
    const Mapping *mapping = address_space_after(scanner->space, range.start);
    scanner->reads_loosely |= mapping != NULL && mapping->executable;
    reading_each_part(scanner->space, range, read_part, scanner);
    scanner->reads_loosely = active_options.loose_pointers;
    scanner->is_at_globals = scanner->is_at_stack = false;
}

FAST_PATH void count_reached(Scanner *scanner, Reached reached, Record record, size_t size) {
    if (scanner->phase == PHASE_REACHABLE) {
        scanner->unreached -= record_tally(record) >= scanner->first_answered_tally;
    }
    if (scanner->phase == PHASE_REACHABLE || scanner->phase == PHASE_POSSIBLE) {
        scanner->holder =
            holders_count(&scanner->holders, reached.holder, record_tally(record), size);
    }
}

// Reads only the pages that were touched and can be read.
static void read_with_care(Scanner *scanner, Puddle *puddle, Range range) {
    if (!scanner_is_of_items(scanner, puddle)) {
        size_t capacity = block_capacity((Block){.puddle = puddle});
        range.end = MIN(range.end, range.start + capacity); // it may be shrinking
    }
    reading_each_part(scanner->space, range, read_part, scanner);
}

// A pool can find its way from an item to the memory around it.
static void meet_container(Scanner *scanner, const ScannedItem *item) {
    size_t index = item->container;
    Puddle *puddle = index != 0 ? &scanner->items.puddle : find_slot(item->start, &index);
    if (puddle != NULL) {
        meet(scanner, puddle, index, 0, NULL, WORD_PLAIN);
    }
}

SLOW_PATH static void read_block_among_items(Scanner *scanner, Reached reached) {
    ScannedBlock block = scanner_block(scanner, reached.puddle, reached.index);
    Range range = {(uintptr_t)block.start, (uintptr_t)block.start + block.size};
    uint32_t number = scanner_is_of_items(scanner, reached.puddle) ? reached.index : 0;
    const ScannedItem *item = &scanner->items.list[number];
    count_reached(scanner, reached, block.record,
                  block.size - scanned_items_bytes_in(&scanner->items, range, number));
    scanner->in_item = number;
    if (number != 0 ? item->can_be_read_whole
                    : block.size < SPARSE_SIZE && !scanner->has_closed_pages) {
        read_around_items(scanner, range);
    } else {
        read_with_care(scanner, reached.puddle, range);
    }
    scanner->in_item = 0;
    if (number != 0) {
        meet_container(scanner, item);
    }
}

FAST_PATH void read_block(Scanner *scanner, Reached reached) {
    if (UNLIKELY(scanner->items.count != 0)) {
        read_block_among_items(scanner, reached);
        return;
    }
    Record record = record_at(reached.puddle, reached.index);
    Block block = {reached.puddle, puddle_block(reached.puddle, reached.index), NULL};
    size_t size = block_size(block, record);
    count_reached(scanner, reached, record, size);
    Range range = {(uintptr_t)block.start, (uintptr_t)block.start + size};
    if (UNLIKELY(size >= SPARSE_SIZE || scanner->has_closed_pages)) {
        read_with_care(scanner, reached.puddle, range);
    } else {
        read_words(scanner, range, false);
    }
}

void scanner_read_block(Scanner *scanner, Puddle *puddle, size_t index) {
    read_block(scanner, (Reached){puddle, (uint32_t)index, 0});
}

// Prefetches the reach bytes of the slots that a block's first words point to. Every slot has at
// least that many words.
FAST_PATH void fetch_marks(const Reached *reached) {
    const uintptr_t *words = (const uintptr_t *)puddle_block(reached->puddle, reached->index);
    for (size_t i = 0; i < BLOCK_ALIGNMENT / WORD; i++) {
        const Puddle *target = hash_first_probe((const void *)words[i]);
        size_t index;
        if (target != NULL && puddle_slot_containing(target, words[i], &index)) {
            __builtin_prefetch(&target->reach[index]);
        }
    }
}

// A fork child need not read on through its parent's heap once its own blocks are all found.
static void drain(Scanner *scanner) {
    for (Reached reached; queue_pop(&scanner->queue, &reached);) {
        const Reached *ahead = queue_peek(&scanner->queue, 2 * FETCH_AHEAD);
        if (ahead != NULL) {
            __builtin_prefetch(puddle_block(ahead->puddle, ahead->index));
            __builtin_prefetch((const Record *)ahead->puddle->records + ahead->index);
            // Neither a large block nor the items' puddle has a span.
            if (ahead[-FETCH_AHEAD].puddle->span != 0 && !scanner->has_closed_pages) {
                fetch_marks(&ahead[-FETCH_AHEAD]);
            }
        }
        if (LIKELY(scanner->unreached != 0)) {
            read_block(scanner, reached);
        }
    }
}

FAST_PATH void read_if_pending(Scanner *scanner, Puddle *puddle, size_t index, void *context) {
    (void)context;
    if ((puddle->reach[index] & REACH_PENDING) != 0) {
        scanner->holder = 0;
        enqueue(scanner, puddle, index, puddle->reach[index] & (uint8_t)~REACH_PENDING);
        drain(scanner);
    }
}

void scanner_finish(Scanner *scanner) {
    drain(scanner);
    while (scanner->has_pending) {
        scanner->has_pending = false;
        scanner_each_doubtful(scanner, read_if_pending, NULL);
    }
}

void scanner_lead(Scanner *scanner, Puddle *puddle, size_t index) {
    scanner->leader = &puddle->reach[index];
    puddle->reach[index] = REACH_LOST;
    scanner_read_block(scanner, puddle, index);
    if (scanner->queue.head != scanner->queue.tail || scanner->has_pending) {
        scanner_finish(scanner);
    }
}
