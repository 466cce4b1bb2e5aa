#include "text/verdict_text.h"

#include <inttypes.h>

#include "options/signal_names.h"
#include "text/overruns.h"

#define NOTE_BYTES 1024
#define PROGRAM_BYTES 64
#define CRASH_LIMIT 5
#define NAMED_LIMIT 8

static void append_signal(Buffer *out, uint32_t number) {
    if (signal_name(number) != NULL) {
        buffer_format(out, "killed by %s", signal_name(number));
    } else {
        buffer_format(out, "killed by signal %" PRIu32, number);
    }
}

void text_ending(Buffer *out, const Snapshot *snapshot) {
    uint32_t status = snapshot->process.status;
    switch (snapshot->process.ending) {
    case ENDING_EXIT:
        buffer_format(out, "exited with %" PRIu32, status);
        break;
    case ENDING_SIGNAL:
        append_signal(out, status);
        break;
    case ENDING_EXEC:
        buffer_append_text(out, "called exec");
        break;
    case ENDING_UNFINISHED:
        buffer_append_text(out, "unfinished: ended without a report");
        if (status != 0) {
            buffer_append_text(out, ", ");
            append_signal(out, status);
        }
        break;
    default:
        buffer_append_text(out, "still running");
    }
}

static void append_leak_verdict(Buffer *out, const SnapshotProcess *process) {
    Amount lost = process->leaks[LEAK_LOST];
    Amount indirect = process->leaks[LEAK_INDIRECT];
    if (lost.blocks != 0) {
        buffer_format(out, "%s lost in %s", figure_bytes(lost.bytes).text,
                      figure_counted(lost.blocks, "block").text);
    }
    if (indirect.blocks != 0) {
        buffer_format(out, lost.blocks != 0 ? " and %s more indirectly" : "%s lost indirectly",
                      figure_bytes(indirect.bytes).text);
    } else if (lost.blocks == 0) {
        buffer_append_text(out, "nothing lost");
    }
    if (process->scan == SCAN_PARTIAL) {
        buffer_append_text(out, " (partial scan)");
    }
    if (process->leaks[LEAK_POSSIBLE].blocks != 0) {
        buffer_format(out, ", %s possibly lost",
                      figure_bytes(process->leaks[LEAK_POSSIBLE].bytes).text);
    }
}

static void append_findings(Buffer *out, const Snapshot *snapshot) {
    const SnapshotProcess *process = &snapshot->process;
    if (process->unmeasured_reason != 0) {
        buffer_append_text(out, "not measured: ");
        buffer_append_shortened(out, snapshot_text(snapshot, process->unmeasured_reason),
                                NOTE_BYTES);
        text_overruns_phrase(out, snapshot);
        return;
    }
    if (process->scan != SCAN_NONE) {
        append_leak_verdict(out, process);
    } else {
        buffer_format(out, "leaks not measured (%s live)", figure_amount(process->live).text);
    }
    if (process->error_total != 0) {
        buffer_format(out, ", %s", figure_counted(process->error_total, "error").text);
    } else if (process->mode != MODE_DEBUG) {
        buffer_append_text(out, ", no bad frees");
    } else { // without a scan, the walls of live blocks were not looked at
        buffer_append_text(out, process->scan != SCAN_NONE ? ", no errors" : ", no errors seen");
    }
    if (process->mode == MODE_WATCH) {
        buffer_append_text(out, " (walls and freed blocks not checked, stacks estimated)");
    }
    text_overruns_phrase(out, snapshot);
    if (process->hidden.blocks != 0 || process->hidden_errors != 0) {
        buffer_append_text(out, ", not counting what is hidden");
    }
}

static bool is_own_lack_of_verdict(const Snapshot *snapshot, const SnapshotIncident *incident) {
    const SnapshotProcess *process = &snapshot->process;
    return incident->kind == INCIDENT_NO_VERDICT && !process->is_merged &&
           incident->pid == process->pid && incident->program == process->program;
}

void text_incidents(Buffer *out, const Snapshot *snapshot) {
    size_t counts[INCIDENT_KINDS] = {};
    for (size_t i = 0; i < snapshot->incidents.count; i++) {
        const SnapshotIncident *incident = &snapshot->incidents.rows[i];
        if (is_own_lack_of_verdict(snapshot, incident)) {
            buffer_append_text(out, "; no verdict, since ");
            buffer_append_shortened(out, snapshot_text(snapshot, incident->reason), NOTE_BYTES);
        } else if (incident->kind != INCIDENT_FINDINGS || incident->reason == 0) {
            counts[incident->kind]++;
        } else if (i == 0) {
            buffer_append_text(out, "; findings in ");
            buffer_append_shortened(out, snapshot_text(snapshot, incident->reason), NOTE_BYTES);
        }
    }
    static const char words[INCIDENT_KINDS][20] = {"a crash in", "no verdict from", "findings in"};
    for (IncidentKind kind = 0; kind < INCIDENT_KINDS; kind++) {
        if (counts[kind] != 0 && !(kind == INCIDENT_CRASH && snapshot->process.is_merged)) {
            buffer_format(out, "; %s %s %sprocess%s", words[kind], figure_count(counts[kind]).text,
                          snapshot->process.is_merged ? "" : "other ",
                          counts[kind] == 1 ? "" : "es");
        }
    }
}

void text_verdict(Buffer *out, const Snapshot *snapshot) {
    size_t crashes = verdict_of(snapshot).incidents[INCIDENT_CRASH];
    Incident own;
    if (snapshot->process.is_merged && crashes != 0) {
        buffer_format(out, "%zu process%s crashed; ", crashes, crashes == 1 ? "" : "es");
    } else if (verdict_incident(snapshot, 0, &own) && own.signal != 0) {
        buffer_append_text(out, "crashed; ");
    }
    append_findings(out, snapshot);
    text_incidents(out, snapshot);
}

Ink verdict_ink(const Snapshot *snapshot) {
    Outcome outcome = verdict_of(snapshot).outcome;
    return outcome >= OUTCOME_CRASHED ? INK_BAD
           : outcome == OUTCOME_CLEAN ? INK_GOOD
                                      : INK_DOUBTFUL;
}

static void append_who(Buffer *out, const Incident *incident) {
    buffer_append_shortened(out, incident->program, PROGRAM_BYTES);
    if (incident->pid != 0) {
        buffer_format(out, " (pid %" PRIu32 ")", incident->pid);
    }
}

void text_crashes(Page *page) {
    const Snapshot *snapshot = page->snapshot;
    size_t count = 0;
    Incident crash;
    for (size_t i = 0; verdict_incident(snapshot, i, &crash); i++) {
        if (crash.kind != INCIDENT_CRASH || count++ >= page_limit(page, CRASH_LIMIT)) {
            continue;
        }
        page_ink(page, INK_BAD);
        page_put(page, "\nCrash: ");
        append_who(page->out, &crash);
        page_put(page, " was ");
        append_signal(page->out, crash.signal);
        page_ink(page, INK_PLAIN);
        page_put(page, crash.site != 0 ? "\n" : ", and left no stack\n");
        page_stack(page, &snapshot->sites.rows[crash.site], false);
    }
    if (count > page_limit(page, CRASH_LIMIT)) {
        buffer_format(page->out, "  ... and %zu more\n", count - page_limit(page, CRASH_LIMIT));
    }
    if (count == 0 && snapshot->process.crash_site != 0) {
        page_heading(page, INK_BAD, "Where the signal arrived", NULL);
        page_stack(page, &snapshot->sites.rows[snapshot->process.crash_site], false);
    }
}

size_t text_list_missing_verdicts(Buffer *out, const Snapshot *snapshot) {
    size_t count = 0;
    Incident incident;
    for (size_t i = 0; verdict_incident(snapshot, i, &incident); i++) {
        if (incident.kind == INCIDENT_NO_VERDICT && count++ < NAMED_LIMIT) {
            buffer_append_text(out, "puddle: no verdict from ");
            append_who(out, &incident);
            buffer_append_text(out, ": ");
            buffer_append_shortened(out, incident.reason, NOTE_BYTES);
            buffer_append_text(out, "\n");
        }
    }
    if (count > NAMED_LIMIT) {
        buffer_format(out, "puddle: nor from %zu more\n", count - NAMED_LIMIT);
    }
    return count;
}

void text_missing_verdicts(Buffer *out, const Snapshot *snapshot, const Options *options) {
    if (options->exitcode != 0 && options->unmeasured != UNMEASURED_ALLOW &&
        text_list_missing_verdicts(out, snapshot) != 0) {
        buffer_append_text(out, "puddle: with exitcode, that fails the run. To accept it, name the "
                                "programs that count with programs=NAME+NAME, or set "
                                "unmeasured=allow\n");
    }
}
