#include "cli/commands/commands.h"

const Command *const COMMANDS[] = {
    &RUN_COMMAND,  &REPORT_COMMAND, &SNAPSHOT_COMMAND, &DIFF_COMMAND, &TOP_COMMAND,
    &FAIL_COMMAND, &NAMES_COMMAND,  &BLOCK_COMMAND,    NULL,
};
