// What /proc tells about a running process. None of it disturbs the process.
#pragma once

#include <sys/types.h>

#include "os/arena.h"

// Copies the value of a line of /proc/PID/status, such as "PPid". False if there is none.
bool process_status(pid_t pid, const char *key, char *value, size_t size);

// False for a zombie too.
bool process_is_alive(pid_t pid);

// The path of the ledger that the process keeps. NULL if there is none, with errno 0, or if its
// mappings cannot be read, with errno set.
const char *process_ledger_path(Arena *arena, pid_t pid);

// True if the process that made this ledger file still keeps it.
bool process_keeps_ledger(pid_t pid, const char *path);

// Gives processes that have only just been started with this entry in their environment a moment to
// make their own ledgers, as when a daemon's parent has forked and gone.
void process_await_newborns(const char *variable);

// What the other child of `puddle run` calls itself: see launch/supervisor.c.
#define WITNESS_NAME "signal-witness"

// The program that `pid` is running, if that is a `puddle run`; otherwise `pid` itself.
pid_t process_behind_run(pid_t pid);
