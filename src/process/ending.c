#include "process/ending.h"

#include <stdlib.h>

#include "ledger/ledger.h"
#include "options/active.h"
#include "os/process.h"
#include "process/life.h"
#include "reporting/crash.h"
#include "reporting/identity.h"
#include "reporting/ledger_file.h"
#include "reporting/run.h"
#include "reporting/section.h"
#include "snapshot/verdict.h"

typedef struct {
    Ending ending;
    int status;
    const siginfo_t *info;
    Viewpoint viewpoint;
    bool has_late_errors;
} Last;

static ZEROED_BY_FORK bool has_reported;
static ZEROED_BY_FORK bool has_findings; // this image, or for the first process anything in its run
static const char *reason_not_to_scan;

static void report_survey(Survey *survey, Last *last) {
    Snapshot *snapshot = &survey->snapshot;
    snapshot->process.ending = last->ending;
    snapshot->process.status = (uint32_t)last->status;
    if (last->info != NULL) {
        crash_describe(snapshot, last->info, last->viewpoint.context);
    }
    if (reason_not_to_scan != NULL) {
        snapshot_note(snapshot, "there was no leak scan at the end: %s", reason_not_to_scan);
    }
    const char *path = identity_path("snapshot");
    if (path != NULL || !section_is_brief(snapshot)) {
        survey_add_memory_breakdown(survey);
    }
    if (path != NULL && survey_save(survey, path) == 0) {
        ledger_file_remove();
    }
    section_write(survey);
    has_findings |= verdict_has_findings(snapshot);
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
    if (has_reported) {
        return;
    }
    has_reported = true;
    if (last->info != NULL) {
        last->viewpoint.context = crash_context(last->info, last->viewpoint.context);
    }
    Survey survey = {0};
    bool scans = active_options.leaks && reason_not_to_scan == NULL;
    SurveyUse use = active_options.output[0] != '\0' ? SURVEY_TO_SAVE : SURVEY_TO_PRINT;
    bool is_surveyed =
        !run.is_silent &&
        survey_take(&survey, reporter, scans ? SURVEY_LEAKS : SURVEY_WALLS, use, &last->viewpoint);
    HeapPause for_crash = {0};
    if (is_surveyed && last->ending == ENDING_SIGNAL && !survey.pause.is_on) {
        heap_pause_begin(&for_crash, reporter);
    }
    if (is_surveyed) {
        report_survey(&survey, last);
    }
    if (run.is_first && last->ending != ENDING_EXEC) {
        size_t others = run_collect_findings();
        has_findings |= others != 0;
        section_tell_terminal(is_surveyed ? &survey.snapshot : NULL, others, reporter->arena);
    } else if (has_findings) {
        run_report_findings();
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
    bool fails = last.status == 0 && run.is_first && has_findings && active_options.exitcode != 0;
    return fails ? (int)active_options.exitcode : status;
}

void ending_by_signal(const siginfo_t *info, const ucontext_t *context) {
    end(&(Last){.ending = ENDING_SIGNAL,
                .status = info->si_signo,
                .info = info,
                .viewpoint.context = context});
}

bool ending_by_exec(void) {
    Last last = {.ending = ENDING_EXEC};
    arch_save_registers(&last.viewpoint.registers);
    return end(&last);
}

static void take_back(const Reporter *reporter, void *context) {
    (void)reporter, (void)context;
    has_reported = false;
    world_resume(RESUME_ALL);
}

void ending_take_back(void) {
    reporter_run(take_back, NULL);
}

void ending_skip_leak_scan(const char *reason, bool has_found_leaks) {
    reason_not_to_scan = reason;
    has_findings |= has_found_leaks;
}
