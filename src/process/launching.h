// Starting another program. Each is announced first, so that one which never loads Puddle is still
// named in the run's verdict. These are safe in a vfork child, and keep errno as the call left it.
#pragma once

#include <stdint.h>

#include "os/executable.h"
#include "snapshot/run_protocol.h"

typedef struct {
    int directory; // as for execveat
    const char *path;
    Lookup lookup;
    char *const *arguments;
    char *const *environment;
    int flags; // of execveat
} Launch;

// Ends this image with its report, and calls `exec`. If that returns, the image carries on.
int launching_exec(const Launch *launch, int (*exec)(const Launch *launch));

// The same, for a caller that has announced the program itself. `is_last` says that the run's first
// process is becoming a program that cannot be measured. If the run has a gate, the process then
// runs that program as a child instead, so that it can still give the status: process/stand_in.h.
int launching_replace_image(const Launch *launch, int (*exec)(const Launch *launch), bool is_last);
bool launching_needs_stand_in(bool is_last);

// What is known of a program before it starts.
typedef struct {
    uint64_t time;
    bool may_run;
    char obstacle[EVENT_REASON_LIMIT]; // why it cannot be measured, as a clause; or empty
} Forecast;

// Around posix_spawn. The second is for a child that was started.
void launching_before_spawn(Forecast *forecast, const Launch *launch);
void launching_after_spawn(const Forecast *forecast, const Launch *launch, int pid);

// Before system or popen, which tell nobody their child's pid.
void launching_before_shell(void);

// This process's children are in another pid namespace from now on.
void launching_expect_other_pids(void);
