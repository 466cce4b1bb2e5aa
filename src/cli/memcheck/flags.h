// Valgrind's command line, as CI scripts write it.
#pragma once

#include "cli/formats/valgrind.h"
#include "options/options.h"

// Where one kind of output goes: to a file, whose name may hold %p and %q{NAME}, or a descriptor.
typedef struct {
    const char *file;
    int descriptor; // -1: nowhere
} Destination;

typedef struct {
    ValgrindStyle style;
    int error_exitcode;
    bool traces_children;
    const char *skipped_children; // patterns, joined by commas
    bool silences_forks;
    bool generates_rules;
    bool writes_xml;
    Destination text;
    Destination xml;
    char **program; // and its arguments
} MemcheckRequest;

// Reads ~/.valgrindrc, VALGRIND_OPTS, ./.valgrindrc and then the arguments. Sets the options that
// stand for some of them. Dies, as Valgrind would, on a flag that it does not know.
MemcheckRequest memcheck_read_flags(char **arguments, Options *options, Arena *arena);
