#include "cli/records/log_summaries.h"

#include <string.h>

#include "base/numbers.h"
#include "cli/basics/row_index.h"
#include "snapshot/measure.h"
#include "snapshot/vocabulary_names.h"

// The value of `key` on a summary line; empty if it is not there.
static Span field(Span line, const char *key) {
    while (line.size > 0) {
        Span word = span_take_until(&line, ' ');
        if (span_is(span_take_until(&word, '='), key)) {
            return word;
        }
    }
    return line;
}

// "BYTES/BLOCKS", or a number alone. False for "unmeasured".
static bool read_amount(Span line, const char *key, Amount *amount) {
    Span value = field(line, key);
    *amount = (Amount){0};
    return span_take_number(&value, 10, &amount->bytes) &&
           (!span_take(&value, "/") || span_take_number(&value, 10, &amount->blocks));
}

static uint64_t read_number(Span line, const char *key) {
    Amount amount;
    return read_amount(line, key, &amount) ? amount.bytes : 0;
}

static void add_process(Recording *recording, Span line) {
    uint64_t latest_start =
        recording->count > 0 ? recording->processes[recording->count - 1]->process.started_at : 0;
    Snapshot *snapshot = recording_add(recording);
    const char *program =
        path_format(recording->arena, "%.*s", SPAN_ARGUMENTS(field(line, "program")));
    SnapshotProcess *process = &snapshot->process;
    *process = (SnapshotProcess){.pid = (uint32_t)read_number(line, "pid"),
                                 .program = snapshot_save_text(snapshot, program),
                                 .ending = ENDING_EXIT,
                                 .is_descendant = true,
                                 .started_at = latest_start + 1,
                                 .allocations = read_number(line, "allocations"),
                                 .frees = read_number(line, "frees"),
                                 .allocated = read_number(line, "allocated"),
                                 .error_total = read_number(line, "errors"),
                                 .temporary = UNMEASURED,
                                 .remote_frees = UNMEASURED,
                                 .hash_lookups = UNMEASURED,
                                 .hash_second_probes = UNMEASURED};
    memset(&process->memory, 0xFF, sizeof process->memory);
    read_amount(line, "live", &process->live);
    for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
        if (read_amount(line, leak_kind_name(kind), &process->leaks[kind])) {
            process->scan = SCAN_PARTIAL;
            amount_add(&process->live, process->leaks[kind]);
        }
    }
    process->memory.requested = process->live.bytes;
    process->peak = read_number(line, "peak");
    if (!read_amount(line, "allocations", &(Amount){0})) {
        process->unmeasured_reason = snapshot_save_text(snapshot, "the log says why");
    }
    snapshot_note(snapshot, "It left no snapshot: its stacks and its ending are in the log alone.");
}

void log_summaries_add(Recording *recording, Span log) {
    RowIndex images = {.arena = recording->arena}; // for each pid, one more than is still covered
    for (size_t i = 0; i < recording->count; i++) {
        uint32_t *covered = row_index_at(&images, recording->processes[i]->process.pid);
        *covered = MAX(*covered, 1) + 1;
    }
    while (log.size > 0) {
        Span line = span_trim(span_take_until(&log, '\n'));
        if (!span_take(&line, "summary: ") || span_is(field(line, "ending"), "running")) {
            continue;
        }
        uint32_t *covered = row_index_at(&images, read_number(line, "pid"));
        if (*covered > 1) {
            --*covered;
        } else {
            add_process(recording, line);
        }
    }
}
