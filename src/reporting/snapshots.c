#include "reporting/snapshots.h"

#include <errno.h>
#include <stdio.h>

#include "ledger/counts.h"
#include "options/active.h"
#include "os/files.h"
#include "os/process.h"
#include "reporting/log_file.h"
#include "reporting/run.h"
#include "reporting/survey.h"

typedef struct {
    const Viewpoint *viewpoint;
    bool scans;
    const char *(*name)(const void *context);
    const void *context;
    int result;
} Saving;

static ZEROED_BY_FORK unsigned last_number;
static ZEROED_BY_FORK unsigned last_removed;
static ZEROED_BY_FORK uint64_t last_time;
static ZEROED_BY_FORK uint64_t last_step; // of growth

static void save(const Reporter *reporter, void *context) {
    Saving *saving = context;
    Survey survey;
    bool is_taken = survey_take(&survey, reporter, saving->scans ? SURVEY_LEAKS : SURVEY_COUNTS,
                                SURVEY_TO_SAVE, saving->viewpoint);
    if (is_taken) {
        survey_add_memory_breakdown(&survey);
    }
    heap_pause_end(&survey.pause, RESUME_ALL);
    const char *path = saving->name(saving->context);
    saving->result = path == NULL ? -ENAMETOOLONG : is_taken ? survey_save(&survey, path) : -ENOMEM;
}

int snapshots_save(const Viewpoint *viewpoint, bool scans, const char *(*name)(const void *context),
                   const void *context) {
    Saving saving = {viewpoint, scans, name, context, -EBUSY};
    if (process_owns_memory()) {
        reporter_run(save, &saving);
    }
    return saving.result;
}

static const char *numbered_path(unsigned number) {
    static char path[PATH_MAX];
    char name[PROGRAM_NAME_LIMIT + 64];
    snprintf(name, sizeof name, "puddle.%s.%d.%04u.snapshot", run.program, process_own_id(),
             number);
    return file_join_path(path, sizeof path, log_directory(), name) ? path : NULL;
}

static const char *next_path(const void *unused) {
    (void)unused;
    return numbered_path(++last_number);
}

// Called after a new snapshot is saved, so that the folder always holds a whole one.
static void remove_oldest(const Reporter *reporter, void *unused) {
    (void)reporter, (void)unused;
    while (last_removed + active_options.snapshot_keep < last_number) {
        const char *path = numbered_path(++last_removed);
        if (path != NULL) {
            file_remove(path);
        }
    }
}

static void take_next(const Viewpoint *viewpoint) {
    if (!run.is_silent &&
        snapshots_save(viewpoint, active_options.snapshot_scan, next_path, NULL) == 0) {
        reporter_run(remove_oldest, NULL);
    }
}

void snapshots_take_at_signal(const ucontext_t *context) {
    take_next(&(Viewpoint){.context = context});
}

// Of several threads that see the same thing come due, one gets it.
static bool claim(uint64_t *last, uint64_t least_advance, uint64_t value) {
    uint64_t seen = LOAD_RELAXED(*last);
    return value >= seen + least_advance &&
           __atomic_compare_exchange_n(last, &seen, value, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}

void snapshots_take_if_due(uint64_t now) {
    uint64_t interval = active_options.snapshot_interval;
    uint64_t growth = active_options.snapshot_growth;
    if ((interval != 0 && claim(&last_time, interval, now)) ||
        (growth != 0 && claim(&last_step, 1, ledger_totals().live.bytes / growth))) {
        Viewpoint viewpoint = {.holds_blocks = true};
        arch_save_registers(&viewpoint.registers);
        take_next(&viewpoint);
        STORE_RELAXED(last_time, ledger_read_clock()); // the program gets a whole interval to run
    }
}
