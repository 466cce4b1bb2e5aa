// The two files that the processes of a bare preload's run share, in a temporary folder that lasts
// as long as the first process. Their names are secret, so any user in the run can add to them, and
// nobody else.
#pragma once

typedef enum {
    RUN_FILE_EVENTS, // for the first process's verdict on the whole run
    RUN_FILE_SPOOL,  // clean sections, which wait here so that the program's folder gains no log
    RUN_FILE_KINDS
} RunFileKind;

// In the first process, makes the files that the run needs. May be repeated.
void run_files_create(void);

// A descriptor to read and append with, or a negative number if the run has no such file.
int run_file_open(RunFileKind kind);
void run_file_close(int file);

// Returns a descriptor, or a negative number. The verdict is held back until every copy of that
// descriptor is closed.
int run_files_hold_back_verdict(void);
bool run_files_is_verdict_held_back(void);

// Holds the events open, for a process about to lose its way to them.
void run_files_keep(void);

// True in a first process that has made them, or has come after one that could have.
bool run_files_may_exist(void);

// Takes a file, or all and their folder, out of reach of descendants that end later.
void run_file_remove(RunFileKind kind);
void run_files_remove(void);
