// What a snapshot adds to a run's log, whether the library writes that or the command.
#pragma once

#include "text/text.h"

typedef struct {
    Snapshot *snapshot;
    size_t logged_errors; // its first errors, which were written when they were found
    bool has_section;     // otherwise it holds only an error that has just been found
} LogEntry;

// True of a clean process that is not the one that the user started and waits for.
bool log_entry_is_brief(const LogEntry *entry);

// One flag for each frame, set for those that the entry shows. NULL if memory ran out.
bool *log_entry_wanted_frames(const LogEntry *entry);

void log_entry_append(Buffer *out, const LogEntry *entry);

// The first line of a log whose name the user chose.
#define LOG_PREFACE                                                                                \
    "Puddle log. A process with no summary line did not finish, and was not checked.\n\n"

// Writes the `log` option with each %p replaced by the pid. False if that does not fit.
bool log_name_expand(char *path, size_t capacity, const char *pattern, uint32_t pid);

bool log_name_is_stderr(const char *pattern);
