#include "reporting/announce.h"

#include "os/files.h"
#include "os/process.h"
#include "reporting/collector_link.h"
#include "reporting/identity.h"
#include "reporting/ledger_file.h"
#include "reporting/reporter.h"
#include "reporting/run.h"
#include "reporting/run_files.h"
#include "snapshot/verdict.h"

typedef struct {
    NamedEvent named;
    size_t size;
    int connection;
    LedgerSharer **share; // set if the event comes with a ledger
    bool is_sent;
} Announcement;

static bool is_collected;

bool announcements_are_heard(void) {
    return run_has(RUN_HAS_COLLECTOR | RUN_HAS_GATE);
}

bool announce_is_collected(void) {
    return is_collected;
}

static void try_to_send(const Reporter *reporter, void *context) {
    Announcement *what = context;
    what->named.event.sender = (uint32_t)process_id();
    if (!run_has(RUN_HAS_COLLECTOR)) {
        int file = run_file_open(RUN_FILE_EVENTS);
        what->is_sent = file_write(file, &what->named, what->size) == 0;
        run_file_close(file);
        file_close(what->connection);
    } else if (what->share != NULL) {
        what->is_sent = collector_enrol(what->connection, &what->named, what->size, what->share);
        if (reporter != NULL) {
            ledger_file_settle(); // the reporter's descriptors may not be the process's
        }
    } else {
        what->is_sent = collector_send(what->connection, &what->named, what->size);
    }
    what->connection = -1;
}

static bool deliver(Announcement *what, const char *program, const char *reason) {
    what->size = named_event_fill(&what->named, program, reason);
    try_to_send(NULL, what);
    if (!what->is_sent && !file_descriptors_left()) {
        reporter_run(try_to_send, what); // it works with descriptors to spare
    }
    return what->is_sent;
}

static Announcement about(EventKind kind, int pid, uint64_t time, unsigned detail) {
    return (Announcement){.named.event = {.secret = run.ticket.secret,
                                          .time = time,
                                          .pid = (uint32_t)pid,
                                          .kind = (uint16_t)kind,
                                          .detail = (uint16_t)detail},
                          .connection = -1};
}

static Announcement about_this_image(EventKind kind, unsigned detail) {
    return about(kind, process_own_id(), run.started_at, detail);
}

int announce_expect_child(void) {
    return run_has(RUN_HAS_GATE) ? run_files_hold_back_verdict() : collector_connect();
}

LedgerSharer *announce_beginning(EventKind kind, int connection) {
    LedgerSharer *share = NULL;
    Announcement what = about_this_image(kind, run.is_silent ? EVENT_IS_LEFT_OUT : 0);
    what.connection = connection;
    what.share = run.is_silent ? NULL : &share;
    is_collected = announcements_are_heard() && deliver(&what, identity_program(), "") &&
                   run_has(RUN_HAS_COLLECTOR);
    return share;
}

void announce_program(int pid, uint64_t time, const char *program, const char *obstacle) {
    Announcement what = about(EVENT_EXPECTED, pid, time, 0);
    deliver(&what, program, obstacle);
}

void announce_call_off(int pid, uint64_t time) {
    Announcement what = about(EVENT_CALLED_OFF, pid, time, 0);
    deliver(&what, "", "");
}

void announce_end(const Snapshot *last) {
    Verdict verdict = last != NULL ? verdict_of(last) : (Verdict){};
    Incident incident = {.reason = ""};
    EventEnding ending = verdict.outcome == OUTCOME_FINDINGS  ? ENDED_WITH_FINDINGS
                         : verdict.outcome == OUTCOME_CRASHED ? ENDED_CRASHED
                         : last != NULL && verdict_incident(last, 0, &incident)
                             ? ENDED_WITHOUT_VERDICT
                             : ENDED_WELL;
    // The collector has the snapshot itself, and a terminal is told only what went wrong.
    if (run_has(RUN_HAS_COLLECTOR)
            ? last == NULL
            : run_has(RUN_HAS_GATE) || (run_has(RUN_HAS_TERMINAL) && ending != ENDED_WELL)) {
        Announcement what = about_this_image(EVENT_ENDED, ending);
        deliver(&what, identity_program(), incident.reason);
    }
}

void announce_resumption(void) {
    if (!run.is_silent && run_has(RUN_HAS_COLLECTOR | RUN_HAS_GATE | RUN_HAS_TERMINAL)) {
        // With neither a collector nor a gate, a clean end is not announced, so the resumed image
        // is marked as left out.
        Announcement what =
            about_this_image(EVENT_RESUMED, announcements_are_heard() ? 0 : EVENT_IS_LEFT_OUT);
        deliver(&what, identity_program(), "");
    }
}

bool announce_can_write(void) {
    Announcement what = about(EVENT_CALLED_OFF, 0, 0, 0);
    return deliver(&what, "", "");
}
