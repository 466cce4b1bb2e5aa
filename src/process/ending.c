#include "process/ending.h"

#include <stdlib.h>

#include "core/stacks.h"
#include "options/active.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system_call.h"
#include "process/life.h"
#include "reporting/announce.h"
#include "reporting/crash.h"
#include "reporting/gate.h"
#include "reporting/identity.h"
#include "reporting/ledger_file.h"
#include "reporting/log_file.h"
#include "reporting/run.h"
#include "reporting/run_files.h"
#include "reporting/section.h"
#include "reporting/survey.h"
#include "scan/wills.h"
#include "snapshot/budget.h"

typedef struct {
    Ending ending;
    int status;
    const siginfo_t *info;
    Viewpoint viewpoint;
    bool is_last_program; // at an exec
    bool has_reported;
    bool has_late_errors;
} Last;

static const char *reason_not_to_scan;
static ZEROED_BY_FORK bool had_early_leaks;
static ZEROED_BY_FORK bool fails_run;

static void describe_ending(Snapshot *snapshot, const Last *last) {
    snapshot->process.ending = last->ending;
    snapshot->process.status = (uint32_t)last->status;
    snapshot->process.scan_is_waived = !active_options.leaks || reason_not_to_scan != NULL;
    if (last->info != NULL) {
        crash_describe(snapshot, last->info, last->viewpoint.context);
    }
    if (reason_not_to_scan != NULL) {
        snapshot_note(snapshot, "there was no leak scan at the end: %s", reason_not_to_scan);
    }
    budget_check(snapshot, &active_options.budget);
    if (had_early_leaks) {
        verdict_add_incident(snapshot,
                             &(Incident){INCIDENT_FINDINGS, snapshot->process.pid,
                                         identity_program(), .reason = "an earlier check"});
    }
}

static void report_survey(Survey *survey, Last *last) {
    Snapshot *snapshot = &survey->snapshot;
    describe_ending(snapshot, last);
    if (!survey->capture.is_only_for_text ||
        !log_entry_is_brief(&(LogEntry){snapshot, .has_section = true})) {
        survey_add_memory_breakdown(survey);
    }
    const char *path = section_deliver(EVENT_REPORT, snapshot, survey->logged_errors)
                           ? NULL
                           : identity_path("snapshot");
    // The ledger of a process in exec stays, since the process may carry on.
    if (path != NULL && survey_save(survey, path) == 0 && last->ending != ENDING_EXEC) {
        ledger_file_remove();
    }
    announce_end(snapshot);
    for (size_t i = survey->logged_errors; i < snapshot->errors.count; i++) {
        last->has_late_errors |= !snapshot->errors.rows[i].is_hidden;
    }
}

// exit() goes on to flush streams, whose locks other threads may hold.
static bool is_abrupt(const Last *last) {
    return last->ending != ENDING_EXIT || last->viewpoint.last_call == 0;
}

// The other threads stay stopped to the end: without Puddle they would be gone by now.
static void report(const Reporter *reporter, void *context) {
    Last *last = context;
    last->has_reported =
        life_move(LIFE_RUNNING, last->ending == ENDING_EXEC ? LIFE_IN_EXEC : LIFE_ENDED);
    if (!last->has_reported) {
        return;
    }
    if (last->info != NULL) {
        last->viewpoint.context = crash_context(last->info, last->viewpoint.context);
    }
    if (last->ending != ENDING_EXEC) {
        stacks_stop();
    }
    Survey survey = {0};
    bool scans = active_options.leaks && reason_not_to_scan == NULL;
    // A budget may have been spent by sites that a survey for printing leaves out.
    SurveyUse use = active_options.output[0] != '\0' || active_options.budget.measures != 0 ||
                            announce_is_collected()
                        ? SURVEY_TO_SAVE
                        : SURVEY_TO_PRINT;
    wills_set_state(WILL_PENDING);
    bool is_surveyed =
        !run.is_silent &&
        survey_take(&survey, reporter, scans ? SURVEY_LEAKS : SURVEY_WALLS, use, &last->viewpoint);
    wills_set_state(is_surveyed && survey.snapshot.process.scan != SCAN_NONE ? WILL_SEALED
                                                                             : WILL_OPEN);
    HeapPause for_crash = {0};
    if (is_surveyed && last->ending == ENDING_SIGNAL && !survey.pause.is_on) {
        heap_pause_begin(&for_crash, reporter);
    }
    if (last->ending != ENDING_EXEC || last->is_last_program) {
        log_end_spool(reporter->arena); // so that the first process's section comes last
    }
    if (last->is_last_program) {
        gate_note_last_program(reporter->arena); // only the last write can be withdrawn
    }
    if (is_surveyed) {
        report_survey(&survey, last);
    }
    if (run.is_first && !run_has(RUN_HAS_COLLECTOR) && last->ending != ENDING_EXEC) {
        fails_run =
            gate_conclude(is_surveyed ? &survey.snapshot : NULL, run.is_silent, reporter->arena,
                          last->ending == ENDING_EXIT && last->status == 0);
    } else if (last->is_last_program) {
        run_files_remove();
    }
    heap_pause_end(for_crash.is_on ? &for_crash : &survey.pause,
                   is_abrupt(last) ? RESUME_NONE : RESUME_UNDISTURBED);
}

static bool end(Last *last) {
    return life_has_started() && process_owns_memory() && reporter_run(report, last);
}

int ending_by_exit(int status, uintptr_t last_call) {
    Last last = {.ending = ENDING_EXIT, .status = status & 0xFF, .viewpoint.last_call = last_call};
    arch_save_registers(&last.viewpoint.registers);
    if (!end(&last)) {
        return status;
    }
    if (last.has_late_errors && active_options.on_error == ON_ERROR_ABORT) {
        abort();
    }
    return fails_run && last.status == 0 ? (int)active_options.exitcode : status;
}

void ending_by_signal(const siginfo_t *info, const ucontext_t *context) {
    end(&(Last){.ending = ENDING_SIGNAL,
                .status = info->si_signo,
                .info = info,
                .viewpoint.context = context});
}

static void hand_over(const Reporter *reporter, void *) {
    if (life_move(LIFE_RUNNING, LIFE_ENDED)) {
        announce_end(NULL);
        if (run.is_first && !run_has(RUN_HAS_COLLECTOR) &&
            gate_conclude(NULL, true, reporter->arena, true)) {
            SYSTEM_CALL(SYS_exit_group, active_options.exitcode);
        }
    }
}

void ending_by_daemon(void) {
    reporter_run(hand_over, NULL);
}

bool ending_by_exec(bool is_last) {
    Last last = {.ending = ENDING_EXEC, .is_last_program = is_last, .viewpoint.is_at_exec = true};
    arch_save_registers(&last.viewpoint.registers);
    return end(&last) && last.has_reported;
}

static void withdraw(const Reporter *reporter, void *) {
    life_move(LIFE_IN_EXEC, LIFE_RUNNING);
    wills_set_state(WILL_OPEN);
    if (!run.is_silent && (!announce_is_collected() || log_is_stderr())) {
        log_withdraw(reporter->arena);
    }
    const char *path = announce_is_collected() ? NULL : identity_path("snapshot");
    if (path != NULL) {
        file_remove(path);
    }
    announce_resumption();
    world_resume(RESUME_ALL);
}

void ending_withdraw(void) {
    reporter_run(withdraw, NULL);
}

void ending_skip_leak_scan(const char *reason, bool has_found_leaks) {
    reason_not_to_scan = reason;
    had_early_leaks |= has_found_leaks;
}
