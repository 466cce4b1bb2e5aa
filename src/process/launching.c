#include "process/launching.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/process.h"
#include "process/ending.h"
#include "process/life.h"
#include "process/requests.h"
#include "process/stand_in.h"
#include "reporting/announce.h"
#include "reporting/run.h"
#include "snapshot/vocabulary_names.h"

static ZEROED_BY_FORK bool children_have_other_pids;

// This function's large frame must be gone before a scan, which would read the stale words in it.
SLOW_PATH static void foresee(Forecast *forecast, const Launch *launch) {
    Executable program;
    executable_inspect(&program, launch->directory, launch->path, launch->lookup);
    *forecast = (Forecast){.time = clock_since_1970(), .may_run = program.error == 0};
    if (program.obstacle != NULL) {
        executable_explain(&program, forecast->obstacle, sizeof forecast->obstacle);
    } else if (!run_is_passed_on(launch->environment)) {
        snprintf(forecast->obstacle, sizeof forecast->obstacle,
                 "it was started without this run's LD_PRELOAD or " RUN_VARIABLE);
    }
}

static const char *program_name(const Launch *launch) {
    bool is_named = launch->arguments != NULL && launch->arguments[0] != NULL;
    return path_base_name(is_named ? launch->arguments[0] : launch->path);
}

static bool announce(const Forecast *forecast, const Launch *launch, int pid) {
    // A program that cannot be measured is always announced, since it leaves no word itself.
    bool counts = (announcements_are_heard() || forecast->obstacle[0] != '\0') &&
                  run_counts(program_name(launch));
    if (counts) {
        announce_program(pid, forecast->time, program_name(launch), forecast->obstacle);
    }
    return counts;
}

bool launching_needs_stand_in(bool is_last) {
    return is_last && run_has(RUN_HAS_GATE);
}

int launching_replace_image(const Launch *launch, int (*exec)(const Launch *launch), bool is_last) {
    bool needs_stand_in = launching_needs_stand_in(is_last);
    bool has_reported = ending_by_exec(is_last && !needs_stand_in);
    SignalAction on_request = requests_ignore();
    int result = needs_stand_in ? stand_in_for(launch, exec) : exec(launch);
    int error = errno;
    requests_heed(&on_request);
    if (has_reported) {
        ending_withdraw();
    }
    errno = error;
    return result;
}

int launching_exec(const Launch *launch, int (*exec)(const Launch *launch)) {
    Forecast forecast = {};
    if (life_start() && launch->path != NULL) {
        foresee(&forecast, launch);
    }
    if (!forecast.may_run) { // a shell may try many
        return exec(launch);
    }
    life_expect_others();
    bool is_last = run.is_first && process_owns_memory() && forecast.obstacle[0] != '\0';
    bool is_announced = announce(&forecast, launch, process_id());
    int result = launching_replace_image(launch, exec, is_last);
    int error = errno;
    if (is_announced) {
        announce_call_off(process_id(), forecast.time);
    }
    errno = error;
    return result;
}

void launching_before_spawn(Forecast *forecast, const Launch *launch) {
    life_expect_others();
    *forecast = (Forecast){};
    if (life_has_started()) {
        foresee(forecast, launch);
    }
}

// A program in another namespace announces itself by a pid that this process does not know.
void launching_after_spawn(const Forecast *forecast, const Launch *launch, int pid) {
    if (forecast->obstacle[0] != '\0' || !children_have_other_pids) {
        announce(forecast, launch, pid);
    }
}

void launching_before_shell(void) {
    Launch shell = {AT_FDCWD, "/bin/sh", FIND_BY_PATH, .environment = environ};
    Forecast forecast;
    launching_before_spawn(&forecast, &shell);
    if (forecast.obstacle[0] != '\0') {
        announce(&forecast, &shell, 0);
    }
}

void launching_expect_other_pids(void) {
    children_have_other_pids = true;
}
