#include "ledger/errors.h"

#include "base/numbers.h"
#include "ledger/index.h"
#include "ledger/sites.h"

static Index rows;
static uint32_t last_of_kind[ERROR_KINDS];

// Damage belongs to the block's site, wherever it comes to light. A bad call is also its own site.
static uint32_t culprit(const ErrorRow *error) {
    bool is_damage = error->kind == ERROR_OVERFLOW || error->kind == ERROR_UNDERFLOW ||
                     error->kind == ERROR_WRITE_AFTER_FREE;
    return is_damage && !error->at_guard ? 0 : error->found_at;
}

static bool is_own(uint32_t index) {
    return index != 0 && index >= ledger.header->first_own_error;
}

static bool is_same_error(uint32_t index, const void *key) {
    const ErrorRow *known = ledger_row(TABLE_ERRORS, index);
    const ErrorRow *error = key;
    return is_own(index) && known->kind == error->kind &&
           known->allocated_at == error->allocated_at && culprit(known) == culprit(error);
}

static uint32_t count_error(const ErrorRow *error, bool *is_new) {
    uint64_t hash = hash_step(hash_step(error->kind, error->allocated_at), culprit(error));
    lock_acquire(&ledger_lock);
    uint32_t index = index_find(&rows, hash, is_same_error, error);
    bool has_room =
        ledger.counts[TABLE_ERRORS] - ledger.header->first_own_error < ERROR_ROW_LIMIT ||
        !is_own(last_of_kind[error->kind]);
    *is_new = index == 0 && has_room && index_make_room(&rows) &&
              (index = ledger_append(TABLE_ERRORS, error, sizeof *error)) != 0;
    if (*is_new) {
        index_add(&rows, hash, index);
        last_of_kind[error->kind] = index;
    } else if (index == 0) {
        index = last_of_kind[error->kind];
    }
    if (index != 0) {
        ((ErrorRow *)ledger_row(TABLE_ERRORS, index))->count++;
    }
    lock_release(&ledger_lock);
    return index;
}

// A fork child's file lacks its parent's sites, so those that an error names are added to it.
uint32_t ledger_count_error(const ErrorRow *error, bool *is_new) {
    ErrorRow own = *error;
    own.allocated_at = ledger_own_site(own.allocated_at);
    own.freed_at = ledger_own_site(own.freed_at);
    own.neighbour_at = ledger_own_site(own.neighbour_at);
    return count_error(&own, is_new);
}

uint64_t ledger_error_total(void) {
    uint64_t total = 0;
    uint32_t count = LOAD_ACQUIRE(ledger.counts[TABLE_ERRORS]);
    for (uint32_t index = MAX(ledger.header->first_own_error, 1); index < count; index++) {
        const ErrorRow *error = ledger_row(TABLE_ERRORS, index);
        total += error->is_hidden ? 0 : error->count;
    }
    return total;
}
