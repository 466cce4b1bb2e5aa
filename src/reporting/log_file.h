// The run's log. It is opened for each write and closed again, so the program never sees a
// descriptor of ours, unless it is about to lose the right to open it. Each write is one append, so
// processes never interleave. Only the reporter and start-up call this.
#pragma once

#include <stddef.h>

void log_start(void);

// Falls back on the temporary directory, and says so there.
void log_write(const char *text, size_t size);

// Where the last write went, or else the first will go. NULL if there was nowhere.
const char *log_location(void);

// The directory that holds the log, for the files that go beside it.
const char *log_directory(void);

void log_keep_open(void);
void log_note_fork(void);

// Writes to the terminal that stderr was at the start, even if the program has closed it.
bool log_has_terminal(void);
void log_write_terminal(const char *text, size_t size);
