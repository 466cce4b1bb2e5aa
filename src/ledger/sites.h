// The ledger's descriptive rows: text, modules, frames, sites and pools. Each call returns the row
// that already says the same, or appends one. 0 means that there was no room.
#pragma once

#include "ledger/tallies.h"

#define LEDGER_TEXT_LIMIT 8192 // longer text is cut

TextId ledger_text(const char *text);

static inline const char *ledger_text_at(TextId text) {
    return text != 0 ? ledger_row(TABLE_TEXT, text) : "";
}

// Adds a sentence to every report of this process.
void ledger_note(const char *sentence);
// The same, for a sentence that will be as true of its fork children.
void ledger_note_with_forks(const char *sentence);

uint32_t ledger_module(const char *path, const char *build_id);
uint32_t ledger_frame(uint32_t module, uint64_t offset);
// `file` may be empty, and `line` 0. They and `function` go into the ids of sites.
uint32_t ledger_named_frame(FrameKind kind, const char *function, const char *file, uint32_t line);
uint32_t ledger_pool(const char *name, uint32_t item_size);

typedef struct {
    const uint32_t *frames;
    size_t frame_count;
    Call call;
    unsigned flags;
    TextId mark;
    uint32_t pool;
} SiteKey;

// Takes no lock for a site that is known, which a 64-bit hash of the key decides. Gives the
// header's `stackless_site` when there is no room. If the site is new, its first tally goes to
// `allocator`, unless that is NULL.
uint32_t ledger_site(const SiteKey *key, const ThreadTallies *allocator);

// For a site that may be a forking parent's, gives the one in this process's file that is like it.
uint32_t ledger_own_site(uint32_t site);

static inline LedgerSite *ledger_site_at(uint32_t site) {
    return ledger_row(TABLE_SITES, site);
}

uint64_t ledger_site_id(uint32_t site);

// The frame that made the call, or 0.
uint32_t ledger_innermost_frame(uint32_t site);

// At the start, and again in a fork child that counts afresh, which finds none of its parent's
// sites from then on. False if there was no room for the stackless site.
bool ledger_sites_start(void);

// Gives up the index of sites. A stack that is met after this may get a second site.
void ledger_sites_stop(void);
