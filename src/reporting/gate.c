#include "reporting/gate.h"

#include "base/numbers.h"
#include "options/active.h"
#include "os/files.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/system_call.h"
#include "reporting/announce.h"
#include "reporting/log_file.h"
#include "reporting/run.h"
#include "reporting/run_files.h"
#include "snapshot/roll_call.h"
#include "text/verdict_text.h"

// A process that has just been told to end gets this long to report.
#define GRACE (2 * SECOND)
#define FIRST_PAUSE (2 * MILLISECOND)

static bool is_this_image(const RunEvent *event) {
    return (int)event->pid == process_own_id() && event->time == run.started_at;
}

static bool may_yet_report(const RollEntry *entry) {
    int pid = (int)entry->event.pid;
    return entry->event.kind != EVENT_ENDED && entry->reason[0] == '\0' &&
           pid != process_own_id() && SYSTEM_CALL(SYS_kill, pid, 0) != -ESRCH;
}

static void note_if_awaited(const RollEntry *entry, void *is_awaited) {
    *(bool *)is_awaited |= may_yet_report(entry);
}

static void add_incident(const RollEntry *entry, void *whole) {
    const RunEvent *event = &entry->event;
    Incident incident = {INCIDENT_NO_VERDICT, event->pid, entry->program, .reason = entry->reason};
    if (may_yet_report(entry)) {
        incident.reason = "it was still running";
    } else if (event->kind == EVENT_EXPECTED) {
        incident.reason = roll_call_absence(entry);
    } else if (event->kind != EVENT_ENDED) {
        incident.reason = "it ended without a report";
    } else if (event->detail != ENDED_WITHOUT_VERDICT) {
        incident.kind = event->detail == ENDED_CRASHED ? INCIDENT_CRASH : INCIDENT_FINDINGS;
    }
    if (!is_this_image(event)) {
        verdict_add_incident(whole, &incident);
    }
}

static bool read_roll(RollCall *roll) {
    size_t size;
    int file = run_file_open(RUN_FILE_EVENTS);
    const char *bytes = file_read_all(file, roll->arena, &size);
    run_file_close(file);
    return bytes != NULL && roll_call_add_all(roll, bytes, size);
}

// False if events may be missing.
static bool add_others(Snapshot *whole, bool waits) {
    for (uint64_t pause = FIRST_PAUSE;; pause *= 2) {
        Arena scratch = {};
        RollCall roll = {.arena = &scratch};
        bool is_awaited = waits && run_files_is_verdict_held_back();
        bool is_whole = read_roll(&roll);
        roll_call_each_concern(&roll, note_if_awaited, &is_awaited);
        bool is_last = !waits || !is_awaited || pause > GRACE / 2;
        is_whole = is_last && roll_call_each_concern(&roll, add_incident, whole) && is_whole;
        arena_release(&scratch);
        if (is_last) {
            return is_whole;
        }
        futex_wait(&(uint32_t){}, 0, pause);
    }
}

static void tell_terminal(const Snapshot *whole, bool is_left_out) {
    Buffer line = {.arena = whole->arena};
    buffer_format(&line, "puddle: %s: ", run.program);
    if (is_left_out) {
        buffer_append_text(&line, run.is_silent ? "left out by the options"
                                                : "handed over to another process");
        text_incidents(&line, whole);
    } else {
        text_verdict(&line, whole);
    }
    const char *location = log_location();
    buffer_append_text(&line, location != NULL ? ". Log: " : ". The log could not be written");
    buffer_append_escaped(&line, location != NULL ? location : "");
    buffer_append_text(&line, "\n");
    log_write_stderr(line.bytes, line.size);
}

// What a process without a snapshot stands for in the verdict.
static bool start_blank(Snapshot *whole, Arena *arena, bool is_left_out) {
    bool is_started = snapshot_init(whole, arena);
    whole->process.pid = (uint32_t)process_own_id();
    whole->process.program = snapshot_save_text(whole, run.program);
    whole->process.ending = is_left_out ? ENDING_EXIT : ENDING_UNFINISHED;
    whole->process.scan_is_waived = is_left_out;
    return is_started;
}

static void log_missing_verdicts(const Snapshot *whole) {
    Buffer lines = {.arena = whole->arena};
    if (text_list_missing_verdicts(&lines, whole) != 0) {
        log_write(lines.bytes, lines.size);
    }
}

void gate_note_last_program(Arena *arena) {
    Snapshot whole;
    if (start_blank(&whole, arena, true)) {
        add_others(&whole, false);
        log_missing_verdicts(&whole);
    }
}

bool gate_conclude(const Snapshot *own, bool is_left_out, Arena *arena, bool would_succeed) {
    Snapshot whole = own != NULL ? *own : (Snapshot){};
    if (own == NULL && !start_blank(&whole, arena, is_left_out)) {
        return run_has(RUN_HAS_GATE);
    }
    bool has_gate = run_has(RUN_HAS_GATE);
    if (run.has_started_others &&
        !(add_others(&whole, has_gate && would_succeed) && announce_can_write()) && has_gate) {
        verdict_add_incident(&whole, &(Incident){INCIDENT_NO_VERDICT, .program = "its descendants",
                                                 .reason = "their word could not be kept in /tmp"});
    }
    log_end_spool(arena);
    run_files_remove();

    Verdict verdict = verdict_of(&whole);
    Buffer missing = {.arena = arena};
    if (has_gate) {
        text_missing_verdicts(&missing, &whole, &active_options);
    }
    if (missing.size != 0) {
        log_write(missing.bytes, missing.size);
    } else if (run.has_started_others) {
        log_missing_verdicts(&whole);
    }
    if (run_has(RUN_HAS_TERMINAL) && (!is_left_out || whole.incidents.count != 0)) {
        tell_terminal(&whole, is_left_out);
    }
    if (missing.size != 0 && would_succeed && !log_is_stderr()) {
        log_write_stderr(missing.bytes, missing.size);
    }
    return has_gate && would_succeed && verdict_fails_run(verdict, &active_options);
}
