// Memcheck's text: each line begins with the pid, and the sentences are those that its readers
// match.
#include "cli/formats/valgrind.h"

#include <inttypes.h>

#include "options/signal_names.h"
#include "snapshot/figures.h"
#include "snapshot/vocabulary_names.h"

typedef struct {
    Buffer *out;
    const Snapshot *snapshot;
    bool is_first_frame;
} Writer;

static Buffer *start_line(const Writer *writer) {
    buffer_format(writer->out, "==%" PRIu32 "== ", writer->snapshot->process.pid);
    return writer->out;
}

#define PUT_LINE(writer, format, ...)                                                              \
    buffer_format(start_line(writer), format "\n" __VA_OPT__(, ) __VA_ARGS__)

static void put_frame(const char *function, const SnapshotFrame *frame,
                      const SnapshotSymbol *symbol, void *context) {
    Writer *writer = context;
    const Snapshot *snapshot = writer->snapshot;
    Buffer *out = start_line(writer);
    buffer_format(out, "   %s 0x%" PRIX64 ": ", writer->is_first_frame ? "at" : "by",
                  frame != NULL ? frame->offset : 0);
    writer->is_first_frame = false;
    buffer_append_escaped(out, function);
    if (symbol != NULL && symbol->file != 0) {
        buffer_append_text(out, " (");
        buffer_append_escaped(out, path_base_name(snapshot_text(snapshot, symbol->file)));
        buffer_format(out, ":%" PRIu32 ")", symbol->line);
    } else if (frame == NULL || frame->module != 0) {
        buffer_append_text(out, " (in ");
        buffer_append_escaped(
            out, frame != NULL ? snapshot_text(snapshot, snapshot->modules.rows[frame->module].path)
                               : "libpuddle.so");
        buffer_append_text(out, ")");
    }
    buffer_append_text(out, "\n");
}

static void put_stack(Writer *writer, uint32_t site) {
    writer->is_first_frame = true;
    valgrind_each_frame(writer->snapshot, site, put_frame, writer);
}

static void put_entries(Writer *writer, const ValgrindReport *report, bool are_losses) {
    for (const ValgrindEntry *entry = report->entries; entry < report->entries + report->count;
         entry++) {
        if ((entry->leaked.blocks != 0) != are_losses) {
            continue;
        }
        for (size_t i = 0; i < VALGRIND_PART_LIMIT && entry->parts[i].text != NULL; i++) {
            PUT_LINE(writer, "%s%s", i != 0 ? " " : "", entry->parts[i].text);
            put_stack(writer, entry->parts[i].site);
        }
        PUT_LINE(writer, "");
    }
}

static void put_incidents(Writer *writer) {
    Incident incident;
    for (size_t i = 0; verdict_incident(writer->snapshot, i, &incident); i++) {
        if (incident.kind == INCIDENT_CRASH) {
            PUT_LINE(writer, "Process terminating with default action of signal %" PRIu32 " (%s)",
                     incident.signal,
                     signal_name(incident.signal) != NULL ? signal_name(incident.signal) : "?");
            put_stack(writer, incident.site);
        } else {
            buffer_append_text(start_line(writer), incident.kind == INCIDENT_NO_VERDICT
                                                       ? "This process was not checked: "
                                                       : "Findings in ");
            buffer_append_escaped(writer->out, incident.reason);
            buffer_append_text(writer->out, "\n");
        }
        PUT_LINE(writer, "");
    }
}

static void put_amount(const Writer *writer, const char *title, Amount amount) {
    PUT_LINE(writer, "%18s: %s bytes in %s blocks", title, figure_count(amount.bytes).text,
             figure_count(amount.blocks).text);
}

// What the runtime keeps for itself counts as freed, as it would have been.
static Amount amount_in_use(const Snapshot *snapshot, const ValgrindReport *report) {
    const SnapshotProcess *process = &snapshot->process;
    Amount kept = process->leaks[LEAK_REACHABLE];
    return process->scan == SCAN_NONE
               ? process->live
               : (Amount){process->live.bytes - (kept.bytes - report->leaks[LEAK_REACHABLE].bytes),
                          process->live.blocks -
                              (kept.blocks - report->leaks[LEAK_REACHABLE].blocks)};
}

static void put_heap_summary(const Writer *writer, Amount in_use) {
    const SnapshotProcess *process = &writer->snapshot->process;
    PUT_LINE(writer, "HEAP SUMMARY:");
    put_amount(writer, "in use at exit", in_use);
    PUT_LINE(writer, "  total heap usage: %s allocs, %s frees, %s bytes allocated",
             figure_count(process->allocations).text,
             figure_count(process->allocations - in_use.blocks).text,
             figure_count(process->allocated).text);
    PUT_LINE(writer, "");
}

static void put_leak_summary(const Writer *writer, const ValgrindReport *report, Amount in_use) {
    if (in_use.blocks == 0) {
        PUT_LINE(writer, "All heap blocks were freed -- no leaks are possible");
    } else {
        PUT_LINE(writer, "LEAK SUMMARY:");
        for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
            put_amount(writer, VALGRIND_LOSS_WORDS[kind], report->leaks[kind]);
        }
        put_amount(writer, "suppressed", writer->snapshot->process.hidden);
    }
    PUT_LINE(writer, "");
}

void valgrind_text_append(Buffer *out, const ValgrindReport *report) {
    const Snapshot *snapshot = report->snapshot;
    const ValgrindStyle *style = report->style;
    Writer writer = {out, snapshot, false};
    const SnapshotProcess *process = &snapshot->process;
    Amount in_use = amount_in_use(snapshot, report);
    bool has_summaries = !style->is_quiet && process->unmeasured_reason == 0;
    if (!style->is_quiet) {
        for (size_t i = 0; !process->is_descendant && i < COUNT_OF(VALGRIND_UNMADE_CHECKS); i++) {
            PUT_LINE(&writer, "%s", VALGRIND_UNMADE_CHECKS[i]);
        }
        buffer_append_text(start_line(&writer), "Command: ");
        buffer_append_escaped(out, snapshot_text(snapshot, process->command));
        buffer_append_text(out, "\n");
        PUT_LINE(&writer, "");
    }
    put_entries(&writer, report, false);
    put_incidents(&writer);
    if (has_summaries) {
        put_heap_summary(&writer, in_use);
    }
    put_entries(&writer, report, true);
    if (has_summaries && style->leak_check != LEAK_CHECK_NO && process->scan != SCAN_NONE) {
        put_leak_summary(&writer, report, in_use);
    }
    // Scripts take "0 errors" for a pass, so a process that gave no verdict does without the line.
    bool is_judged = verdict_of(snapshot).incidents[INCIDENT_NO_VERDICT] == 0;
    if (has_summaries && (is_judged || report->errors != 0)) {
        PUT_LINE(&writer,
                 "ERROR SUMMARY: %" PRIu64 " errors from %" PRIu64 " contexts (suppressed: %" PRIu64
                 " from %zu)",
                 report->errors, report->contexts, process->hidden_errors + process->hidden.blocks,
                 snapshot->rules.count);
    }
}
