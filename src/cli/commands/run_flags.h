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

// The same flags for another command to have as a child, but for --quiet and the options whose
// keys match the patterns.
struct argp run_flags_without(const char *keys);

// Those that differ from their defaults, as PUDDLE_OPTIONS takes them.
char *run_describe_options(Arena *arena, const Options *options);
