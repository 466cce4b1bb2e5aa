#include "ledger/mapped.h"

#include "ledger/index.h"

static Index by_site;

static bool has_site(uint32_t number, const void *site) {
    return ledger_mapped_at(number)->site == *(const uint32_t *)site;
}

uint32_t ledger_mapped_number(uint32_t site) {
    uint64_t hash = hash_step(0, site);
    uint32_t number = index_find(&by_site, hash, has_site, &site);
    if (number != 0) {
        return number;
    }
    lock_acquire(&ledger_lock);
    number = index_find(&by_site, hash, has_site, &site);
    if (number == 0 && index_make_room(&by_site)) {
        number = ledger_append(TABLE_MAPPED, &(LedgerMapped){.site = site}, sizeof(LedgerMapped));
        if (number != 0) {
            index_add(&by_site, hash, number);
        }
    }
    lock_release(&ledger_lock);
    return number;
}

void ledger_mapped_restart(void) {
    by_site = (Index){0};
    ledger.header->stackless_mapped = (LedgerMapped){0};
}
