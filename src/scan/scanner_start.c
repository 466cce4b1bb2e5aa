// Makes every live block and item unreached, and notes where they lie.
#include <string.h>

#include "heap/hash.h"
#include "scan/scanner.h"
#include "scan/unwritten.h"

#define USUAL_TOP_BIT ((uintptr_t)1 << 46) // of an address; runtimes keep tags above it

static void add_to_sieve(uint64_t *sieve, Extent extent) {
    size_t size = MIN(extent.size, (size_t)SIEVE_WORDS * 64 << GRANULE_LOG2);
    uintptr_t end = (uintptr_t)extent.base + size;
    for (uintptr_t at = round_down((uintptr_t)extent.base, GRANULE); at <= end; at += GRANULE) {
        sieve[sieve_place(at)] |= (uint64_t)1 << sieve_bit(at);
    }
}

// A write would make a fork child copy its parent's pages, so none is made without need.
static void leave_out(Puddle *puddle) {
    static_assert(REACH_NOT_LIVE == 0);
    if (puddle->is_scanned) {
        memset(puddle->reach, REACH_NOT_LIVE, puddle_used_count(puddle));
        puddle->is_scanned = false;
    }
}

static void prepare_puddles(Scanner *scanner, bool skips_unwritten) {
    uint32_t first_answered_tally = scanner->first_answered_tally;
    scanner->unreached = 0;
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        if (skips_unwritten && unwritten_includes(scanner->space, puddle)) {
            leave_out(puddle);
            continue;
        }
        puddle->is_scanned = true;
        const Record *records = puddle->records;
        uint8_t *reach = puddle->reach;
        size_t own = 0;
        for (size_t index = puddle_used_count(puddle); index-- > 0;) {
            bool is_live = record_is_live(records[index]);
            own += is_live && record_tally(records[index]) >= first_answered_tally;
            reach[index] = is_live ? REACH_UNREACHED : REACH_NOT_LIVE;
        }
        scanner->unreached += own;
        add_to_sieve(scanner->sieve, puddle->extent);
    }
}

static uint64_t prepare_items(Scanner *scanner) {
    uint64_t own = 0;
    for (size_t number = 1; number < scanner->items.count; number++) {
        ScannedBlock item = scanner_block(scanner, &scanner->items.puddle, number);
        own += record_is_live(item.record) &&
               record_tally(item.record) >= scanner->first_answered_tally;
        add_to_sieve(scanner->sieve, (Extent){.base = item.start, .size = item.size});
        scanner->heap.start = MIN(scanner->heap.start, (uintptr_t)item.start);
        scanner->heap.end = MAX(scanner->heap.end, (uintptr_t)item.start + item.size + 1);
    }
    return own;
}

bool scanner_start(Scanner *scanner, const AddressSpace *space, bool has_closed_pages,
                   uint32_t first_answered_tally, Arena *arena) {
    *scanner = (Scanner){.space = space,
                         .reads_loosely = active_options.loose_pointers,
                         .has_closed_pages = has_closed_pages,
                         .phase = PHASE_REACHABLE,
                         .first_answered_tally = first_answered_tally,
                         .heap = hash_bounds(),
                         .sieve = arena_take(arena, SIEVE_WORDS, sizeof *scanner->sieve)};
    if (scanner->sieve == NULL || !scanned_items_start(&scanner->items, space, arena)) {
        return false;
    }
    uint64_t own_items = prepare_items(scanner);
    scanner->address_bits = UINTPTR_MAX >> (63 - floor_log2(scanner->heap.end | USUAL_TOP_BIT));
    // Should one of a fork child's own blocks lie in a puddle that it has not written, the count
    // falls short.
    bool skips_unwritten = scanner->items.count == 0 &&
                           first_answered_tally == ledger.header->first_own_tally &&
                           unwritten_begin(space);
    prepare_puddles(scanner, skips_unwritten);
    if (skips_unwritten && scanner->unreached != ledger_totals().live.blocks) {
        prepare_puddles(scanner, false);
    }
    scanner->unreached += own_items;
    return queue_init(&scanner->queue, arena) &&
           holders_init(&scanner->holders, scanner->unreached, arena);
}
