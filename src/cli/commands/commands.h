// The subcommands. Their argp tables also yield the help, the manual page and the completions.
#pragma once

#include <argp.h>

typedef struct {
    const char *name;
    const char *summary; // NULL: internal
    const struct argp *(*parser)(void);
    int (*main)(int argc, char **argv);
} Command;

extern const Command RUN_COMMAND;
extern const Command FAIL_COMMAND;
extern const Command REPORT_COMMAND;
extern const Command SNAPSHOT_COMMAND;
extern const Command DIFF_COMMAND;
extern const Command TOP_COMMAND;
extern const Command NAMES_COMMAND;
extern const Command BLOCK_COMMAND;

// Ends with NULL.
extern const Command *const COMMANDS[];
