// `puddle run`: runs a program and sums up what its processes recorded.
#include "cli/basics/messages.h"
#include "cli/commands/commands.h"
#include "cli/commands/run_conclusion.h"
#include "cli/launch/supervisor.h"

static int run_main(int argc, char **argv) {
    argp_err_exit_status = STATUS_RUN_FAILED;
    die_with_status(STATUS_RUN_FAILED);
    Arena arena = {0};
    Run run = {.arena = &arena, .request.namer = {.arena = &arena, .search.is_quick = true}};
    run_inherit_options(&run.request.options);
    argp_parse(run_flags_parser(), argc, argv, ARGP_IN_ORDER, NULL, &run.request);
    run_to_end(&run);
    if (run_conclude(&run)) {
        return (int)run.request.options.exitcode;
    }
    supervisor_end_like(run.status);
}

const Command RUN_COMMAND = {"run", "run a program and its descendants, and show their findings",
                             run_flags_parser, run_main};
