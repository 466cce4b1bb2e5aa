// The run's log. It is opened for each write and closed again, so the program never sees a
// descriptor of ours, unless it is about to lose the right to open it. Each write is one append, so
// processes never interleave. Only the reporter and start-up call this.
#pragma once

#include <stddef.h>

#include "os/arena.h"

void log_start(void);

// Falls back on the temporary directory, and says so there.
void log_write(const char *text, size_t size);

// For text that can wait until the first process ends, and calls log_end_spool.
void log_write_later(const char *text, size_t size);
void log_end_spool(Arena *arena);

// Takes back the last write, which was a report for an exec that has failed.
void log_withdraw(Arena *arena);

// Where the last write went, or else the first will go. NULL if there was nowhere.
const char *log_location(void);

// The directory that holds the log, for the files that go beside it.
const char *log_directory(void);

void log_keep_open(void);

// In a fork child, which has a log of its own if the name holds %p.
void log_follow_fork(void);

bool log_is_stderr(void);

// Writes to what stderr was at the start, if it still is. A terminal is reached even once closed.
void log_write_stderr(const char *text, size_t size);
