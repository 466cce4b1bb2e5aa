#include "snapshot/budget.h"

#include <stdio.h>

#include "snapshot/measure.h"
#include "snapshot/verdict.h"

static bool lacks_verdict(const Snapshot *snapshot) {
    Incident incident;
    for (size_t i = 0; verdict_incident(snapshot, i, &incident); i++) {
        if (incident.kind == INCIDENT_NO_VERDICT && incident.pid == snapshot->process.pid) {
            return true;
        }
    }
    return false;
}

// Each unchecked measure gets a note, but the process counts only once as having no verdict.
static void add_unchecked(Snapshot *snapshot, Measure measure) {
    const SnapshotProcess *process = &snapshot->process;
    char reason[80];
    snprintf(reason, sizeof reason, "its budget for %s could not be checked",
             measure_name(measure));
    snapshot_note(snapshot, "%s", reason);
    if (lacks_verdict(snapshot)) {
        return;
    }
    SnapshotIncident incident = {.kind = INCIDENT_NO_VERDICT,
                                 .pid = process->pid,
                                 .program = process->program,
                                 .reason = snapshot_save_text(snapshot, reason)};
    SnapshotIncident *row = snapshot_add_incidents(snapshot, 1);
    if (row != NULL) {
        *row = incident;
    }
}

void budget_check(Snapshot *snapshot, const Budget *budget) {
    const SnapshotProcess *process = &snapshot->process;
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        uint64_t spent = measure_of_process(snapshot, measure);
        bool has_no_verdict_already = spent == UNMEASURED && process->unmeasured_reason != 0;
        if ((budget->measures >> measure & 1) == 0 || spent <= budget->limits[measure] ||
            has_no_verdict_already) {
            continue;
        }
        SnapshotOverrun *row = spent != UNMEASURED ? snapshot_add_overruns(snapshot, 1) : NULL;
        if (row != NULL) {
            *row = (SnapshotOverrun){.limit = budget->limits[measure],
                                     .spent = spent,
                                     .measure = measure,
                                     .pid = process->pid,
                                     .program = process->program};
        } else {
            add_unchecked(snapshot, measure);
        }
    }
}

const SnapshotOverrun *budget_worst_overrun(const Snapshot *snapshot, Measure measure,
                                            size_t *count) {
    const SnapshotOverrun *worst = NULL;
    *count = 0;
    for (size_t i = 0; i < snapshot->overruns.count; i++) {
        const SnapshotOverrun *row = &snapshot->overruns.rows[i];
        if (row->measure == measure) {
            worst = worst == NULL || row->spent > worst->spent ? row : worst;
            ++*count;
        }
    }
    return worst;
}
