// Turns a ledger into a snapshot, inside the process or from outside it. The ledger may be
// changing meanwhile, or damaged: every index in the result is in range all the same.
#pragma once

#include "ledger/format.h"
#include "snapshot/snapshot.h"

typedef struct {
    Snapshot *snapshot;
    const LedgerView *view;
    uint32_t counts[LEDGER_TABLES]; // as they were when the capture began
    uint32_t *site_rows;            // by ledger site; 0 for one that the snapshot has no use for
    bool is_only_for_text;          // so minor sites may be left out: snapshot/capture_choice.h
    size_t keep_sites;              // with more than this, minor sites share rows; 0 for no limit
    uint32_t stackless_mapped;      // the row of the mappings that have no stack, or 0
} Capture;

static inline bool capture_has_row(const Capture *capture, LedgerTable table, size_t index) {
    return index != 0 && index >= capture->view->firsts[table] && index < capture->counts[table];
}

// Starts a snapshot fresh from snapshot_init with who the process is. False if memory ran out.
bool capture_begin(Capture *capture, Snapshot *snapshot, const LedgerView *view);

// Adds everything else. If memory runs out the totals are still there.
void capture_everything(Capture *capture);

// Adds an error whose sites and text are the ledger's. NULL if memory ran out.
SnapshotError *capture_error(Capture *capture, const ErrorRow *error);

// The snapshot's row for a site of the ledger, added if need be.
uint32_t capture_site(Capture *capture, uint32_t site);

bool capture_is_ledger(const void *image, size_t size);

// Fills a snapshot fresh from snapshot_init from a ledger file's contents, as ENDING_RUNNING, with
// `duration` the last moment that the ledger knows of. On failure `*problem` names the cause.
// `capture` is good for as long as the image is.
bool capture_ledger_file(Capture *capture, Snapshot *snapshot, const void *image, size_t size,
                         const char **problem);
