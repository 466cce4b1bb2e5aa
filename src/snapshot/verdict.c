#include "snapshot/verdict.h"

#include <signal.h>

bool signal_is_crash(uint32_t number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
           number == SIGTRAP || number == SIGSYS || number == SIGABRT;
}

// NULL if the process made the checks that it was asked to make.
static const char *why_no_verdict(const Snapshot *snapshot) {
    const SnapshotProcess *process = &snapshot->process;
    if (process->unmeasured_reason != 0) {
        return snapshot_text(snapshot, process->unmeasured_reason);
    }
    if (process->ending == ENDING_UNFINISHED) {
        return "it ended without a report";
    }
    if (process->scan != SCAN_NONE) {
        return NULL;
    }
    if (process->ending == ENDING_RUNNING) {
        return "it was still running";
    }
    return process->scan_is_waived || process->mode == MODE_FAST
               ? NULL
               : "its leak scan could not be made";
}

static bool own_incident(const Snapshot *snapshot, Incident *incident) {
    const SnapshotProcess *process = &snapshot->process;
    *incident = (Incident){.kind = INCIDENT_CRASH,
                           .pid = process->pid,
                           .program = snapshot_text(snapshot, process->program),
                           .reason = ""};
    if ((process->ending == ENDING_SIGNAL || process->ending == ENDING_UNFINISHED) &&
        signal_is_crash(process->status)) {
        incident->signal = process->status;
        incident->site = process->crash_site;
        incident->fault = process->fault;
        return true;
    }
    incident->kind = INCIDENT_NO_VERDICT;
    incident->reason = why_no_verdict(snapshot);
    return incident->reason != NULL;
}

bool verdict_incident(const Snapshot *snapshot, size_t index, Incident *incident) {
    if (!snapshot->process.is_merged && own_incident(snapshot, incident) && index-- == 0) {
        return true;
    }
    if (index >= snapshot->incidents.count) {
        return false;
    }
    const SnapshotIncident *row = &snapshot->incidents.rows[index];
    *incident = (Incident){row->kind,
                           row->pid,
                           snapshot_text(snapshot, row->program),
                           snapshot_text(snapshot, row->reason),
                           row->signal,
                           row->site,
                           row->fault};
    return true;
}

void verdict_add_incident(Snapshot *snapshot, const Incident *incident) {
    SnapshotIncident row = {incident->kind,
                            incident->pid,
                            snapshot_save_text(snapshot, incident->program),
                            snapshot_save_text(snapshot, incident->reason),
                            incident->signal,
                            incident->site,
                            incident->fault};
    SnapshotIncident *place = snapshot_add_incidents(snapshot, 1);
    if (place != NULL) {
        *place = row;
    }
}

static Outcome outcome_of(const Snapshot *snapshot, const size_t incidents[INCIDENT_KINDS]) {
    const SnapshotProcess *process = &snapshot->process;
    uint64_t leaked = process->leaks[LEAK_LOST].blocks + process->leaks[LEAK_INDIRECT].blocks;
    if (process->error_total != 0 || (process->scan != SCAN_NONE && leaked != 0) ||
        snapshot->overruns.count != 0 || incidents[INCIDENT_FINDINGS] != 0) {
        return OUTCOME_FINDINGS;
    }
    if (incidents[INCIDENT_CRASH] != 0) {
        return OUTCOME_CRASHED;
    }
    if (process->unmeasured_reason != 0) {
        return OUTCOME_UNMEASURED;
    }
    return process->scan == SCAN_COMPLETE && incidents[INCIDENT_NO_VERDICT] == 0
               ? OUTCOME_CLEAN
               : OUTCOME_INCOMPLETE;
}

Verdict verdict_of(const Snapshot *snapshot) {
    Verdict verdict = {};
    Incident incident;
    for (size_t i = 0; verdict_incident(snapshot, i, &incident); i++) {
        verdict.incidents[incident.kind]++;
    }
    verdict.outcome = outcome_of(snapshot, verdict.incidents);
    return verdict;
}

bool verdict_fails_run(Verdict verdict, const Options *options) {
    return options->exitcode != 0 &&
           (verdict.outcome >= OUTCOME_CRASHED || (verdict.incidents[INCIDENT_NO_VERDICT] != 0 &&
                                                   options->unmeasured == UNMEASURED_FAIL));
}
