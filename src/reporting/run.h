// A run is a first process and all its descendants. They find each other through one environment
// variable, and so share a log and a verdict, and agree on what relative paths mean.
#pragma once

#include "base/compiler.h"
#include "snapshot/run_protocol.h"

typedef struct {
    RunTicket ticket;

    // This process.
    uint64_t started_at;              // with its pid, this names it among the run's images
    bool is_first_image;              // it began the run
    bool is_first;                    // it is the process that the user started, after any exec
    bool is_silent;                   // the options leave it out of the reports
    bool has_started_others;          // it, or an earlier image in this process, has done so
    char program[PROGRAM_NAME_LIMIT]; // safe in a file name
} Run;

extern INTERNAL Run run;

static inline bool run_has(unsigned flags) {
    return (run.ticket.flags & flags) != 0;
}

// True if an earlier program of the run installed a seccomp filter, which this one cannot read.
bool run_has_unknown_filter(void);

// Joins the run that the environment names, or begins one.
void run_start(const char *program);

// Puts the run into the environment. Call once libc is initialised.
void run_export(void);

// False if the `programs` option leaves a program of this name out.
bool run_counts(const char *program);

// True if a program that is given this environment loads Puddle and joins this run.
bool run_is_passed_on(char *const *environment);

// Resolves a path from the options.
bool run_path(char buffer[PATH_MAX], const char *path);

const char *run_temporary_directory(void);
