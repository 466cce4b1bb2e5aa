// A run is a first process and all its descendants. They find each other through one environment
// variable, and so share a log and agree on what relative paths mean.
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

#define PROGRAM_NAME_LIMIT 64

typedef struct {
    // The run.
    int first_pid;
    uint64_t token;                         // random
    bool wants_findings;                    // the first process asks what its descendants found
    bool began_sandboxed;                   // under a seccomp filter
    char first_program[PROGRAM_NAME_LIMIT]; // safe in a file name
    char directory[PATH_MAX];               // where it began

    // This process.
    bool is_first_image;              // it began the run
    bool is_first;                    // it did, or is what that process went on to exec
    bool is_silent;                   // the options leave it out of the reports
    char program[PROGRAM_NAME_LIMIT]; // safe in a file name
} Run;

extern INTERNAL Run run;

// Joins the run that the environment names, or begins one.
void run_start(const char *program);

// Puts the run into the environment. Call once libc is initialised.
void run_export(void);

void run_note_fork(void);

// Resolves a path from the options.
bool run_path(char buffer[PATH_MAX], const char *path);

const char *run_temporary_directory(void);

// A descendant, or an image about to exec, leaves word that it had findings. The first process asks
// how many did, once, as it ends.
void run_report_findings(void);
size_t run_collect_findings(void);
