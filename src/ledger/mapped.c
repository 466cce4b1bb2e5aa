#include "ledger/mapped.h"

#include "ledger/index.h"

static Index by_site;

static bool has_site(uint32_t number, const void *site) {
    return ledger_mapped_at(number)->site == *(const uint32_t *)site;
}

static uint32_t make_row(const void *site) {
    LedgerMapped row = {.site = *(const uint32_t *)site};
    return ledger_append(TABLE_MAPPED, &row, sizeof row);
}

uint32_t ledger_mapped_number(uint32_t site) {
    return index_find_or_add(&by_site, hash_step(0, site), has_site, make_row, &site);
}

void ledger_mapped_restart(void) {
    by_site = (Index){0};
    ledger.header->stackless_mapped = (LedgerMapped){0};
}
