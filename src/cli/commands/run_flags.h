// The command line of `puddle run`: a flag for each row of the options table.
#pragma once

#include <argp.h>

#include "cli/names/namer.h"
#include "options/options.h"

typedef struct {
    Options options; // the flags apply on top of what is here
    Namer namer;
    bool is_quiet;
    char **program; // and its arguments
} RunRequest;

// Its input is a RunRequest, and it needs ARGP_IN_ORDER.
const struct argp *run_flags_parser(void);
