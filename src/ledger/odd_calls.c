#include "ledger/odd_calls.h"

#include "base/numbers.h"
#include "ledger/sites.h"

#define PLACES_LOG2 9
#define PLACE_COUNT (1U << PLACES_LOG2)
#define PROBE_LIMIT 32

// A hash table of rows. One that a forking parent left counts as vacant.
static uint32_t places[PLACE_COUNT];

static bool is_vacant(uint32_t index) {
    return index == 0 || index < ledger.header->first_own_error;
}

static void add_row(uint32_t *place, OddCallRow call) {
    ErrorRow row = {.kind = FIRST_ODD_CALL_KIND + call.oddity,
                    .is_hidden = true,
                    .found_at = call.site,
                    .block_size = call.size,
                    .extent = call.other};
    lock_acquire(&ledger_lock);
    if (is_vacant(*place)) {
        STORE_RELEASE(*place, ledger_append(TABLE_ERRORS, &row, sizeof row));
    }
    lock_release(&ledger_lock);
}

void ledger_count_odd_call(OddCallRow call) {
    uint64_t first = hash_step(call.oddity, call.site) >> (64 - PLACES_LOG2);
    for (uint64_t probe = first; probe < first + PROBE_LIMIT; probe++) {
        uint32_t *place = &places[probe % PLACE_COUNT];
        if (is_vacant(LOAD_ACQUIRE(*place))) {
            add_row(place, call);
        }
        uint32_t index = LOAD_ACQUIRE(*place);
        if (index == 0) {
            break; // memory ran out, and the table may not have a single row
        }
        ErrorRow *row = ledger_row(TABLE_ERRORS, index);
        if (row->kind == FIRST_ODD_CALL_KIND + call.oddity && row->found_at == call.site) {
            ATOMIC_ADD(row->count, 1);
            return;
        }
    }
    static bool is_noted;
    if (!__atomic_exchange_n(&is_noted, true, __ATOMIC_RELAXED)) {
        ledger_note("There was no room to list every odd call.");
    }
}
