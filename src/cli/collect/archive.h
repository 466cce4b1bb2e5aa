// Where the collector puts what it receives: it applies the run's rules, names the frames, writes
// the log and saves the snapshots. That can be slow, so records wait in line for an idle moment.
#pragma once

#include <sys/queue.h>

#include "cli/basics/row_index.h"
#include "cli/names/namer.h"
#include "options/options.h"
#include "snapshot/run_protocol.h"
#include "suppress/suppressions.h"

// A snapshot with memory of its own.
typedef struct Record {
    Arena arena;
    Snapshot snapshot;
    EventKind kind; // EVENT_REPORT is saved and logged; the others are only logged
    size_t logged_errors;
    STAILQ_ENTRY(Record) next;
} Record;

Record *record_new(void);
Record *record_decode(const void *bytes, size_t size); // NULL if they are no snapshot
void record_free(Record *record);                      // which may be NULL

// From a status as wait gives it.
void process_set_ending(SnapshotProcess *process, int status);

// A process's last snapshot, kept in case its file is missing when the run is summed up.
typedef struct Spare {
    struct Spare *next;
    const char *path;
    size_t size;
    char bytes[];
} Spare;

// The first five members are the caller's to set before archive_open.
typedef struct {
    Arena *arena;
    const char *folder;
    const Options *options;
    Namer *namer;
    Suppressions rules;

    const char *log; // with its %p
    int log_device;  // held open, if the log is no ordinary file; or -1
    int save_error;  // why a file could not be written, or 0
    bool keeps_spares;
    Spare *spares;
    STAILQ_HEAD(, Record) line;
    size_t line_length;
    Snapshot named; // the frames that have been named so far
    RowIndex named_frames;
} Archive;

// Starts the log afresh. Dies if the user chose one that cannot be written.
void archive_open(Archive *archive);

// Takes the record over.
void archive_add(Archive *archive, Record *record);

// Deals with the record that has waited longest. False if there was none.
bool archive_work(Archive *archive);

void archive_apply_rules(Archive *archive, Snapshot *snapshot);

// FOLDER/PID.START.SUFFIX, in a buffer that the next call reuses.
const char *archive_path(const Archive *archive, uint32_t pid, uint64_t started_at,
                         const char *suffix);

// True if a process that could not reach the collector has left files of its own since that time.
bool archive_has_files_of(const Archive *archive, uint32_t pid, uint64_t since);
