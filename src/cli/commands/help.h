// A subcommand's --help. argp's own is not used, because it garbles some lines that it wraps.
#pragma once

#include "cli/commands/commands.h"

// Visits the flags that are not hidden, in the order of their tables.
void help_each_flag(const struct argp *parser, void (*visit)(const struct argp_option *flag));

void help_print(const Command *command);
