// The ledger's descriptive rows: text, modules, frames, sites and pools. Each call returns the row
// that already says the same, or appends one. 0 means that there was no room.
#pragma once

#include "ledger/ledger.h"

#define SITE_LIMIT ((uint32_t)1 << 20)
#define LEDGER_TEXT_LIMIT 8192 // longer text is cut

TextId ledger_text(const char *text);

static inline const char *ledger_text_at(TextId text) {
    return text != 0 ? ledger_row(TABLE_TEXT, text) : "";
}

// Adds a sentence to every report of this process.
void ledger_note(const char *sentence);

uint32_t ledger_module(const char *path, const char *build_id);
uint32_t ledger_frame(uint32_t module, uint64_t offset);
uint32_t ledger_pool(const char *name, uint32_t item_size);

typedef struct {
    const uint32_t *frames;
    size_t frame_count;
    Call call;
    unsigned flags;
    TextId mark;
    uint32_t pool;
} SiteKey;

uint64_t site_key_hash(const SiteKey *key);

// Takes no lock for a site that is known. Gives SITE_STACKLESS when there is no room.
uint32_t ledger_site(const SiteKey *key);

static inline LedgerSite *ledger_site_at(uint32_t site) {
    return ledger_row(TABLE_SITES, site);
}

// Adds SITE_STACKLESS, as the first site.
bool ledger_sites_start(void);
