#include "process/checks.h"

#include <errno.h>

#include "core/errors.h"
#include "os/process.h"
#include "process/life.h"
#include "reporting/run.h"
#include "reporting/section.h"
#include "reporting/snapshots.h"
#include "reporting/survey.h"
#include "scan/sweep.h"
#include "snapshot/measure.h"

// Findings are reported once the other threads run again, since that takes the ledger's lock.
typedef struct {
    Arena arena;
    Finding *list;
    size_t count;
    size_t capacity;
    long total;
} Findings;

static void keep_finding(const Finding *finding, void *context) {
    Findings *findings = context;
    Finding *list = arena_grow(&findings->arena, findings->list, &findings->capacity,
                               findings->count + 1, sizeof *list);
    if (list != NULL) {
        findings->list = list;
        list[findings->count++] = *finding;
    }
    findings->total++;
}

static void find_damage(const Reporter *reporter, void *findings) {
    HeapPause pause;
    heap_pause_begin(&pause, reporter);
    sweep_heap(&pause.space, SWEEP_ALL,
               &(Inspection){.visit = keep_finding, .context = findings, .repairs = true});
    heap_pause_end(&pause, RESUME_ALL);
}

static bool can_check(void) {
    return life_start() && is_checking() && process_owns_memory();
}

long checks_walls(void) {
    Findings findings = {0};
    if (!can_check() || !(active_options.walls || active_options.fill_freed) ||
        !reporter_run(find_damage, &findings)) {
        return -1;
    }
    Thread *thread = thread_enter(CALL_API);
    for (size_t i = 0; i < findings.count; i++) {
        errors_report(thread, &findings.list[i]);
    }
    thread_leave(thread);
    arena_release(&findings.arena);
    return findings.total;
}

typedef struct {
    Viewpoint viewpoint;
    LeakLogging logging;
    long lost;
    LeakFigures figures;
} LeakCheck;

static void find_leaks(const Reporter *reporter, void *context) {
    LeakCheck *check = context;
    Survey survey;
    const SnapshotProcess *process = &survey.snapshot.process;
    if (survey_take(&survey, reporter, SURVEY_LEAKS, SURVEY_TO_PRINT, &check->viewpoint) &&
        process->scan != SCAN_NONE) {
        check->figures = (LeakFigures){process->leaks[LEAK_LOST], process->leaks[LEAK_POSSIBLE],
                                       process->leaks[LEAK_REACHABLE], process->hidden};
        amount_add(&check->figures.leaked, process->leaks[LEAK_INDIRECT]);
        check->lost = (long)check->figures.leaked.blocks;
    }
    heap_pause_end(&survey.pause, RESUME_ALL);
    if (check->lost >= (check->logging == LOG_ALWAYS ? 0 : 1) && !run.is_silent) {
        survey_add_memory_breakdown(&survey);
        section_deliver(EVENT_SECTION, &survey.snapshot, survey.logged_errors);
    }
}

long checks_leaks(LeakLogging logging) {
    LeakCheck check = {.logging = logging, .lost = -1};
    arch_save_registers(&check.viewpoint.registers);
    if (can_check()) {
        reporter_run(find_leaks, &check);
    }
    return check.lost;
}

LeakFigures checks_leaks_at(const Registers *registers) {
    LeakCheck check = {.viewpoint.registers = *registers, .logging = LOG_IF_LOST};
    if (can_check()) {
        reporter_run(find_leaks, &check);
    }
    return check.figures;
}

static const char *as_given(const void *path) {
    return path;
}

int checks_snapshot(const char *path) {
    Viewpoint viewpoint = {0};
    arch_save_registers(&viewpoint.registers);
    return life_start() ? snapshots_save(&viewpoint, true, as_given, path) : -ENOMEM;
}
