// What /proc tells about a running process. None of it disturbs the process.
#pragma once

#include <sys/types.h>

// Copies the value of a line of /proc/PID/status, such as "PPid". False if there is none.
bool process_status(pid_t pid, const char *key, char *value, size_t size);
long process_status_number(pid_t pid, const char *key);

// False for a zombie too.
bool process_is_alive(pid_t pid);

typedef enum { LIBRARY_UNKNOWN, LIBRARY_ABSENT, LIBRARY_LOADED } LibraryPresence;

// Whether the process has libpuddle among its mappings.
LibraryPresence process_maps_library(pid_t pid);

// True if paths mean other files to process `pid` than to this one, as they do in a container.
bool process_has_other_root(pid_t pid);

// True too of the ancestor itself.
bool process_descends_from(pid_t pid, pid_t ancestor);

// The signal that killed a process that has just ended, or 0 if none is known. `descriptor` is its
// pidfd, or -1.
int process_fatal_signal(pid_t pid, int descriptor);
