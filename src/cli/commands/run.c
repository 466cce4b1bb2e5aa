// `puddle run`: prepares a run, stands in for the program while it lasts, and sums it up.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/basics/files.h"
#include "cli/commands/commands.h"
#include "cli/commands/flags.h"
#include "cli/commands/run_conclusion.h"
#include "cli/launch/inspect.h"
#include "cli/launch/preload.h"
#include "cli/launch/supervisor.h"
#include "cli/records/run_folder.h"
#include "os/clock.h"

// As env(1) has them, to be told from the program's own.
enum { STATUS_RUN_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

static void set_option(Options *options, const char *key, const char *value) {
    if (!options_set(options, key, value, say_complaint, NULL)) {
        exit(STATUS_RUN_FAILED);
    }
}

static void inherit_options(Options *options) {
    options_set_defaults(options);
    options_parse(options, getenv("PUDDLE_OPTIONS"), say_complaint, NULL);
    if (getenv("PUDDLE_RUN") != NULL) { // inside another run, whose files are not for this one
        set_option(options, "output", "");
        set_option(options, "log", "");
    }
}

// Descendants may start in any folder.
static void make_absolute(Run *run, const char *key, const char *path) {
    char here[PATH_MAX];
    if (path[0] != '\0' && path[0] != '/' && getcwd(here, sizeof here) != NULL) {
        set_option(&run->request.options, key, path_format(run->arena, "%s/%s", here, path));
    }
}

[[noreturn]] static void fail_to_start(const char *program, int error) {
    say("cannot run %s: %s", program, strerror(error));
    exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static void prepare(Run *run) {
    Options *options = &run->request.options;
    const char *program = run->request.program[0];
    const char *library = preload_find_library(run->arena);
    if (options->suppressions[0] != '\0') { // a mistake is better found now than in an hour
        flag_suppressions(&(Suppressions){.arena = run->arena}, options->suppressions);
    }
    run->inspection = inspect_program(run->arena, program, library);
    if (run->inspection.start_error != 0) {
        fail_to_start(program, run->inspection.start_error);
    }
    if (run->inspection.obstacle != NULL) {
        say("%s cannot be measured: %s", program, run->inspection.obstacle);
    }
    run->folder = run_folder_claim(run->arena, options->output, program);
    if (run->inspection.rejects_preload) {
        return;
    }
    set_option(options, "output", run->folder);
    make_absolute(run, "suppressions", options->suppressions);
    size_t size = 2 * sizeof *options; // quoting at most doubles a text
    char *described = must(arena_take(run->arena, size, 1));
    options_describe(options, described, size);
    setenv("PUDDLE_OPTIONS", described, true);
    unsetenv("PUDDLE_RUN");
    preload_add_library(run->arena, library, run->folder);
}

static int run_main(int argc, char **argv) {
    argp_err_exit_status = STATUS_RUN_FAILED;
    die_with_status(STATUS_RUN_FAILED);
    Arena arena = {0};
    Run run = {.arena = &arena, .request.namer = {.arena = &arena, .search.is_quick = true}};
    inherit_options(&run.request.options);
    argp_parse(run_flags_parser(), argc, argv, ARGP_IN_ORDER, NULL, &run.request);
    prepare(&run);

    run.started_at = clock_since_1970();
    Supervisor supervisor = supervisor_start(run.request.program);
    if (supervisor.start_error != 0) {
        fail_to_start(run.request.program[0], supervisor.start_error);
    }
    run.pid = supervisor.program;
    run.status = supervisor_wait(&supervisor);
    if (run_conclude(&run) && run.status == 0) {
        return (int)run.request.options.exitcode;
    }
    supervisor_end_like(run.status);
}

const Command RUN_COMMAND = {"run", "run a program and its descendants, and show their findings",
                             run_flags_parser, run_main};
