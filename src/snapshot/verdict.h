// The one place that judges a snapshot. The screen, the log, JSON, the page and the exit status all
// say what verdict_of says, so they cannot disagree.
#pragma once

#include "options/options.h"
#include "snapshot/snapshot.h"

// From best to worst.
typedef enum {
    OUTCOME_CLEAN,      // every process was scanned whole, and nothing was found
    OUTCOME_INCOMPLETE, // nothing was found, but not everything was looked at
    OUTCOME_UNMEASURED, // no process used Puddle's malloc
    OUTCOME_CRASHED,    // nothing was found, but a process died by a fault or an abort
    OUTCOME_FINDINGS,   // a passed budget, or an error or a leak that is not hidden
    OUTCOME_KINDS
} Outcome;

typedef struct {
    Outcome outcome;
    size_t incidents[INCIDENT_KINDS]; // how many processes had each
} Verdict;

Verdict verdict_of(const Snapshot *snapshot);

// Whether `exitcode` replaces a status of 0.
bool verdict_fails_run(Verdict verdict, const Options *options);

// A SnapshotIncident with its texts looked up.
typedef struct {
    IncidentKind kind;
    uint32_t pid;
    const char *program;
    const char *reason;
    uint32_t signal;
    uint32_t site;
    SnapshotFault fault;
} Incident;

// The snapshot's incidents, from index 0 until this returns false. A process may have several.
bool verdict_incident(const Snapshot *snapshot, size_t index, Incident *incident);

// The incident's texts must not lie in this snapshot, whose text table may move.
void verdict_add_incident(Snapshot *snapshot, const Incident *incident);

// True of the signals by which a fault or an abort kills.
bool signal_is_crash(uint32_t number);

static inline bool verdict_has_findings(const Snapshot *snapshot) {
    return verdict_of(snapshot).outcome == OUTCOME_FINDINGS;
}
