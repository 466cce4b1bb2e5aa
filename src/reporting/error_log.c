#include "reporting/error_log.h"

#include "ledger/errors.h"
#include "options/active.h"
#include "reporting/active_rules.h"
#include "reporting/log_file.h"
#include "reporting/naming.h"
#include "reporting/reporter.h"
#include "reporting/run.h"
#include "snapshot/capture.h"
#include "text/text.h"

// Each costs a start of the command, so later errors make do with the modules' symbol tables.
#define FULLY_NAMED_LIMIT 100

static void write_entry(const Reporter *reporter, void *context) {
    static unsigned written;
    ErrorRow *row = context;
    Snapshot snapshot;
    Capture capture;
    if (!snapshot_init(&snapshot, reporter->arena) ||
        !capture_begin(&capture, &snapshot, &ledger) || capture_error(&capture, row) == NULL) {
        return;
    }
    SnapshotError *error = snapshot.errors.rows;
    snapshot.process.error_total = error->count = 1;
    active_rules_apply(&snapshot, NULL);
    row->is_hidden = error->is_hidden;
    bool *wanted = arena_take(reporter->arena, snapshot.frames.count, 1);
    if (row->is_hidden || wanted == NULL) {
        return;
    }
    naming_want_error(&snapshot, error, wanted);
    bool in_full = active_options.names == NAMES_ALWAYS ||
                   (active_options.output[0] == '\0' && written++ < FULLY_NAMED_LIMIT);
    naming_apply(&snapshot, wanted, in_full ? NAME_IN_FULL : NAME_FROM_SYMBOLS);
    Buffer text = {.arena = reporter->arena};
    text_error(&text, &snapshot, error, &(TextStyle){0});
    log_write(text.bytes, text.size);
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
