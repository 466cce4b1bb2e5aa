// Runs a program as a child while standing in for it: to a shell, a terminal or a service manager
// this process takes signals, stops, continues and dies as the program does.
#pragma once

#include <signal.h>
#include <sys/types.h>

typedef struct {
    pid_t program;
    int start_error; // the errno with which the program could not be run, or 0
    pid_t witness;
    int witness_line;
    bool is_stopped;
    bool was_told_to_stop;
} Supervisor;

// Starts the program with this process's environment, descriptors and signal settings, and gives
// up this process's own standard input and output.
Supervisor supervisor_start(char *const *argv);

// Starts it in the same way, but in a session of its own, for a caller that waits for it itself.
// Both calls leave every signal blocked.
Supervisor supervisor_start_apart(char *const *argv);

// Relays signals until the program ends. Returns its wait status.
int supervisor_wait(Supervisor *supervisor);

// Ends this process in the way that a wait status describes.
[[noreturn]] void supervisor_end_like(int status);
