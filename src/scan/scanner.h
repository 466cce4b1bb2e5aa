// Follows pointers from block to block and notes how each is reached. What a pointer means for its
// target depends on the phase; scan/leaks.c runs the phases in order. The heap must hold still.
#pragma once

#include <string.h>

#include "base/sort.h"
#include "core/block.h"
#include "os/mappings.h"
#include "scan/holders.h"
#include "scan/items.h"
#include "scan/queue.h"
#include "scan/reach.h"

// A pointer means nothing for a block whose state is no higher than the phase's value.
typedef enum {
    PHASE_OWNED = REACH_NOT_LIVE,      // the kinds are settled: scan/owners.h
    PHASE_REACHABLE = REACH_REACHABLE, // interior pointers make their target possible
    PHASE_POSSIBLE = REACH_POSSIBLE,
    PHASE_INDIRECT = REACH_INDIRECT, // from one lost block, the leader
} Phase;

typedef struct Owners Owners;

#define SIEVE_WORDS 1024

FAST_PATH size_t sieve_place(uintptr_t address) {
    return (address >> GRANULE_LOG2) / 64 % SIEVE_WORDS;
}

FAST_PATH unsigned sieve_bit(uintptr_t address) {
    return (address >> GRANULE_LOG2) % 64;
}

typedef struct {
    const AddressSpace *space;
    bool has_closed_pages; // so every block must be read with care
    bool reads_loosely;    // at every alignment, and without tag bits
    Phase phase;
    bool reads_dead_stacks; // since libc would not tell which threads have ended
    Range heap;
    uintptr_t address_bits; // the bits above these can only be a tag
    Ranked *skipped;        // words that are no pointers: starts and ends, in order
    size_t skipped_count;
    uint64_t *sieve; // a bit for each granule of the heap, by the low bits of its number
    Queue queue;
    bool has_pending;
    uint32_t first_answered_tally; // earlier ones are an ancestor's to answer for: scan/wills.h
    uint64_t unreached;            // of the blocks that this process answers for
    bool has_possible;
    const uint8_t *leader;
    bool has_led_cycle; // some leader was reached from itself

    Owners *owners; // in PHASE_OWNED

    Holders holders;
    uint32_t holder;       // of the words that are being read
    bool is_at_globals;    // each of which gets a link of its own
    uint32_t global_tally; // of the block that the last global pointed to
    bool is_at_stack;      // where released items may long since have been built over

    uint32_t in_item; // the item whose words are being read, or 0
    ScannedItems items;
} Scanner;

// A block or an item. The rest of the scan calls both of them blocks.
typedef struct {
    char *start;
    size_t size;
    Record record;
} ScannedBlock;

FAST_PATH bool scanner_is_of_items(const Scanner *scanner, const Puddle *puddle) {
    return UNLIKELY(puddle == &scanner->items.puddle);
}

FAST_PATH ScannedBlock scanner_block(const Scanner *scanner, Puddle *puddle, size_t index) {
    Record record = ((const Record *)puddle->records)[index];
    if (scanner_is_of_items(scanner, puddle)) {
        const ScannedItem *item = &scanner->items.list[index];
        return (ScannedBlock){(char *)item->start, item->size, record};
    }
    Block block = {puddle, puddle_block(puddle, index), NULL};
    return (ScannedBlock){block.start, block_size(block, record), record};
}

// The live item, or else the slot in any state, that holds the address. NULL if there is neither.
Puddle *scanner_find(Scanner *scanner, uintptr_t address, size_t *index);

// Starts with every live block unreached. False if memory ran out.
bool scanner_start(Scanner *scanner, const AddressSpace *space, bool has_closed_pages,
                   uint32_t first_answered_tally, Arena *arena);

// Each of these queues what it reaches. Only `words` are read without checking that they can be.
void scanner_read_root(Scanner *scanner, Range range, RootKind root, int thread);
void scanner_read_words(Scanner *scanner, Range words);
void scanner_read_kernel_word(Scanner *scanner, uintptr_t word); // makes its target possible
void scanner_add(Scanner *scanner, Puddle *puddle, size_t index, uint8_t reach);

// Reads one block at once.
void scanner_read_block(Scanner *scanner, Puddle *puddle, size_t index);

// Reads the queued blocks, and all that they lead to.
void scanner_finish(Scanner *scanner);

// Makes an unreached block lost, and all that it leads to indirect.
void scanner_lead(Scanner *scanner, Puddle *puddle, size_t index);

typedef void BlockVisitor(Scanner *scanner, Puddle *puddle, size_t index, void *context);

// Skips the reachable blocks eight at a time.
FAST_PATH void scanner_each_doubtful_in(Scanner *scanner, Puddle *puddle, BlockVisitor *visit,
                                        void *context) {
    const uint64_t all_reachable = REACH_REACHABLE * (UINT64_MAX / UINT8_MAX);
    const uint8_t *reach = puddle->reach;
    size_t count = puddle->is_scanned ? puddle_used_count(puddle) : 0;
    for (size_t index = 0; index < count;) {
        uint64_t group = UINT64_MAX;
        size_t past = MIN(index + sizeof group, count);
        if (past - index == sizeof group) {
            memcpy(&group, reach + index, sizeof group);
        }
        for (; (group & ~all_reachable) != 0 && index < past; index++) {
            if (reach[index] > REACH_REACHABLE) {
                visit(scanner, puddle, index, context);
            }
        }
        index = past;
    }
}

// Visits the live blocks that are not known to be reachable.
FAST_PATH void scanner_each_doubtful(Scanner *scanner, BlockVisitor *visit, void *context) {
    size_t cursor = 0;
    Puddle *puddle = scanner->items.count != 0 ? &scanner->items.puddle : puddles_next(&cursor);
    for (; puddle != NULL; puddle = puddles_next(&cursor)) {
        scanner_each_doubtful_in(scanner, puddle, visit, context);
    }
}
