#include "reporting/section.h"

#include "core/block.h"
#include "options/active.h"
#include "os/process.h"
#include "reporting/announce.h"
#include "reporting/collector_link.h"
#include "reporting/log_file.h"
#include "reporting/naming.h"
#include "reporting/run.h"
#include "snapshot/odd_call_sentence.h"

// Starting the command takes tens of milliseconds, which a clean run this small is spared.
#define ALLOCATIONS_WORTH_NAMING 10000

// For the same reason, errors after this many make do with the modules' symbol tables.
#define FULLY_NAMED_ERROR_LIMIT 100

static bool is_worth_full_names(const LogEntry *entry) {
    static unsigned errors;
    const Snapshot *snapshot = entry->snapshot;
    if (!entry->has_section) {
        return errors++ < FULLY_NAMED_ERROR_LIMIT;
    }
    return verdict_of(snapshot).outcome >= OUTCOME_CRASHED ||
           odd_calls_count_failures(snapshot) != 0 ||
           (snapshot->process.allocations >= ALLOCATIONS_WORTH_NAMING && is_checking() &&
            naming_program_has_symbols(snapshot));
}

// The collector finds files and lines, but a binary may be gone by then, or out of its sight.
static void name_frames(const LogEntry *entry, bool is_for_collector) {
    const bool *wanted = log_entry_wanted_frames(entry);
    bool in_full =
        !is_for_collector && (active_options.names == NAMES_ALWAYS ||
                              (active_options.output[0] == '\0' && is_worth_full_names(entry)));
    if (wanted != NULL) {
        naming_apply(entry->snapshot, wanted, in_full ? NAME_IN_FULL : NAME_FROM_SYMBOLS);
    }
}

// What was found must not vanish without a word. A descendant's stderr may be a pipe that the
// program reads, so that is used only if the user has asked for a gate.
static void tell_stderr_of_lost_log(const Snapshot *snapshot) {
    Buffer line = {.arena = snapshot->arena};
    buffer_format(&line, "puddle: %s (pid %d): ", run.program, process_own_id());
    text_verdict(&line, snapshot);
    buffer_append_text(&line, ". The log could not be written\n");
    log_write_stderr(line.bytes, line.size);
}

static void write_to_log(const LogEntry *entry) {
    Buffer text = {.arena = entry->snapshot->arena};
    log_entry_append(&text, entry);
    if (log_entry_is_brief(entry)) {
        log_write_later(text.bytes, text.size);
        return;
    }
    log_write(text.bytes, text.size);
    bool may_tell = run.is_first ? !run_has(RUN_HAS_TERMINAL) : run_has(RUN_HAS_GATE);
    if (log_location() == NULL && entry->has_section && !log_is_stderr() && may_tell &&
        !run_has(RUN_HAS_COLLECTOR) && verdict_of(entry->snapshot).outcome >= OUTCOME_CRASHED) {
        tell_stderr_of_lost_log(entry->snapshot);
    }
}

bool section_deliver(EventKind kind, Snapshot *snapshot, size_t logged_errors) {
    LogEntry entry = {snapshot, logged_errors, .has_section = kind != EVENT_ERROR};
    bool is_collected = announce_is_collected();
    if (is_collected) {
        naming_save_deleted(snapshot);
    }
    if (!log_entry_is_brief(&entry)) {
        name_frames(&entry, is_collected && !log_is_stderr());
    }
    is_collected = is_collected && collector_send_snapshot(kind, logged_errors, snapshot);
    if (!is_collected || log_is_stderr()) {
        write_to_log(&entry);
    }
    return is_collected;
}
