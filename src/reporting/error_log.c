#include "reporting/error_log.h"

#include "ledger/errors.h"
#include "reporting/active_rules.h"
#include "reporting/reporter.h"
#include "reporting/run.h"
#include "reporting/section.h"
#include "snapshot/capture.h"

static void write_entry(const Reporter *reporter, void *context) {
    ErrorRow *row = context;
    Snapshot snapshot;
    Capture capture;
    if (!snapshot_init(&snapshot, reporter->arena) ||
        !capture_begin(&capture, &snapshot, &ledger) || capture_error(&capture, row) == NULL) {
        return;
    }
    SnapshotError *error = snapshot.errors.rows;
    snapshot.process.error_total = error->count = 1;
    active_rules_apply(&snapshot);
    row->is_hidden = error->is_hidden;
    if (!row->is_hidden) {
        section_deliver(EVENT_ERROR, &snapshot, 0);
    }
}

bool error_log_record(const ErrorRow *error) {
    if (run.is_silent) {
        return false;
    }
    bool is_new;
    uint32_t index = ledger_count_error(error, &is_new);
    ErrorRow unrecorded = *error;
    ErrorRow *row = index != 0 ? ledger_row(TABLE_ERRORS, index) : &unrecorded;
    if (is_new || index == 0) {
        reporter_run(write_entry, row);
    }
    return !row->is_hidden;
}
