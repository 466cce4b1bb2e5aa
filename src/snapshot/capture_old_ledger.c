#include "snapshot/capture_old_ledger.h"

#include <string.h>

#include "ledger/packed_stack.h"

#define OLD_STACKLESS_SITE 1

typedef struct {
    uint64_t id;
    uint32_t first_frame; // in a table of 32-bit frame numbers
    TextId mark;
    uint32_t pool;
    uint8_t frame_count;
    uint8_t call;
    uint16_t flags;
    uint32_t rising_milliseconds;
} OldSite;

typedef struct {
    uint64_t allocations, allocated, frees, freed, at_peak, temporary;
    uint32_t peak_number;
    uint32_t unused[3];
    uint64_t smallest, largest;
    uint32_t site, repeats;
    uint64_t remote_frees, grows, moves, copied;
    float lifetime_total, lifetime_weight;
} OldTally;

static_assert(offsetof(LedgerHeader, counts) == 56 && offsetof(LedgerHeader, told_balance) == 192 &&
                  offsetof(LedgerHeader, points) == 34360,
              "these lie where version 1 had them");

// Version 1 had no tables from TABLE_DETAILS on, so what follows the counts lay earlier.
void old_ledger_upgrade_header(LedgerHeader *header) {
    char *old_place =
        (char *)header + offsetof(LedgerHeader, counts) + TABLE_DETAILS * sizeof *header->counts;
    char *new_place = (char *)header + offsetof(LedgerHeader, chunk_count);
    memmove(new_place, old_place,
            offsetof(LedgerHeader, stackless_site) - offsetof(LedgerHeader, chunk_count));
    memset(old_place, 0, (size_t)(new_place - old_place));
    header->stackless_site = OLD_STACKLESS_SITE;
}

unsigned old_ledger_row_log2(LedgerTable table) {
    switch (table) {
    case TABLE_STACKS:
        return 2;
    case TABLE_SITES:
        return 5;
    case TABLE_TALLIES:
        return 7;
    default:
        return ledger_row_log2(table);
    }
}

static const void *old_row(const LedgerView *view, LedgerTable table, size_t index) {
    size_t at = index << old_ledger_row_log2(table);
    return view->chunks[at / LEDGER_CHUNK_SIZE][table] + at % LEDGER_CHUNK_SIZE;
}

static void replace_table(LedgerView *view, LedgerTable table, void *rows, size_t count) {
    size_t per_chunk = ledger_rows_per_chunk(table);
    view->counts[table] = (uint32_t)MIN(count, per_chunk * LEDGER_TABLE_CHUNK_LIMIT);
    for (size_t number = 0; number * per_chunk < view->counts[table]; number++) {
        view->chunks[number][table] = (char *)rows + number * LEDGER_CHUNK_SIZE;
    }
}

static size_t frame_count_of(const LedgerView *view, const OldSite *site) {
    bool is_present = (size_t)site->first_frame + site->frame_count <= view->counts[TABLE_STACKS];
    return is_present ? site->frame_count : 0;
}

static bool upgrade_sites(LedgerView *view, Arena *arena) {
    size_t count = view->counts[TABLE_SITES];
    size_t room = 1;
    for (size_t index = 1; index < count; index++) {
        room += packed_stack_size_limit(frame_count_of(view, old_row(view, TABLE_SITES, index)));
    }
    uint8_t *stacks = arena_take(arena, room, 1);
    LedgerSite *sites = arena_take(arena, count, sizeof *sites);
    LedgerTrend *trends = arena_take(arena, count, sizeof *trends);
    if (stacks == NULL || sites == NULL || trends == NULL) {
        return false;
    }
    uint8_t *to = stacks + 1;
    for (uint32_t index = 1; index < count; index++) {
        const OldSite *old = old_row(view, TABLE_SITES, index);
        sites[index] = (LedgerSite){.stack = (uint32_t)(to - stacks),
                                    .trend = index,
                                    .call = old->call & SITE_CALL_MASK,
                                    .flags = old->flags & SITE_FLAGS_MASK};
        trends[index].rising_milliseconds = old->rising_milliseconds;
        size_t frame_count = frame_count_of(view, old);
        to = pack_stack_head(to, frame_count, old->mark, old->pool);
        for (size_t i = 0; i < frame_count; i++) {
            to = pack_frame(to,
                            *(const uint32_t *)old_row(view, TABLE_STACKS, old->first_frame + i));
        }
    }
    replace_table(view, TABLE_STACKS, stacks, (size_t)(to - stacks));
    replace_table(view, TABLE_SITES, sites, count);
    replace_table(view, TABLE_TRENDS, trends, count);
    return true;
}

static bool upgrade_tallies(LedgerView *view, Arena *arena) {
    size_t count = view->counts[TABLE_TALLIES];
    Tally *tallies = arena_take(arena, count, sizeof *tallies);
    TallyDetail *details = arena_take(arena, count, sizeof *details);
    if (tallies == NULL || details == NULL) {
        return false;
    }
    for (uint32_t index = 1; index < count; index++) {
        const OldTally *old = old_row(view, TABLE_TALLIES, index);
        tallies[index] = (Tally){.allocations = old->allocations,
                                 .allocated = old->allocated,
                                 .frees = old->frees,
                                 .freed = old->freed,
                                 .at_peak = old->at_peak,
                                 .temporary = old->temporary,
                                 .peak_number = old->peak_number,
                                 .site = old->site & (LEDGER_ROW_LIMIT - 1),
                                 .detail = index};
        details[index] = (TallyDetail){.smallest = old->smallest,
                                       .largest = old->largest,
                                       .remote_frees = old->remote_frees,
                                       .grows = old->grows,
                                       .repeats = old->repeats,
                                       .moves = old->moves,
                                       .copied = old->copied,
                                       .lifetime_total = old->lifetime_total,
                                       .lifetime_weight = old->lifetime_weight};
    }
    replace_table(view, TABLE_TALLIES, tallies, count);
    replace_table(view, TABLE_DETAILS, details, count);
    return true;
}

bool old_ledger_upgrade_tables(LedgerView *view, Arena *arena) {
    return upgrade_sites(view, arena) && upgrade_tallies(view, arena);
}
