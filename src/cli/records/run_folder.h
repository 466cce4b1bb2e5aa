// The folder that a run's processes leave their records in. Only files with the library's own
// pattern of name belong to the run; anything else there is the user's.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "os/arena.h"

#define RUN_LOG_NAME "puddle.log"

typedef enum {
    RUN_FILE_SNAPSHOT, // PID.START.snapshot
    RUN_FILE_LEDGER,   // PID.START.ledger
    RUN_FILE_OTHER,
} RunFileKind;

typedef struct {
    RunFileKind kind;
    pid_t pid;
    uint64_t started_at;
} RunFile;

RunFile run_file_parse(const char *path);

// The path of the file of the same process that ends in `.suffix`.
const char *run_file_sibling(Arena *arena, const char *path, const char *suffix);

// True of the ledger of a process that is running: its keeper holds a lock on it.
bool run_file_is_in_use(const char *path);

// The paths of all that is in a folder, ending in NULL. NULL, with errno set, on failure.
const char **run_folder_list(Arena *arena, const char *folder);

// Removes a run's own files. Dies if one of its processes is still recording.
void run_folder_empty(Arena *arena, const char *folder);

// Makes `wanted`, or a temporary folder if that is empty, ready for a new run, and holds it against
// other runs while the descriptor `*claim` is open. Returns its absolute path, or dies saying why.
const char *run_folder_claim(Arena *arena, const char *wanted, const char *program, int *claim);

// For a temporary folder that no process records into any longer.
void run_folder_remove(Arena *arena, const char *folder);
