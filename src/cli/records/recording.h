// What was recorded of a run, read from a folder, a snapshot or a ledger.
#pragma once

#include "cli/basics/files.h"
#include "snapshot/snapshot.h"

// Ready for use once `arena` is set.
typedef struct {
    Arena *arena;
    Snapshot **processes; // in the order in which they started
    size_t count;
    size_t capacity;
    size_t unreadable; // files that gave nothing
    size_t damaged;    // files that gave only a part
} Recording;

// Each of these says on stderr what it could not read, and returns false if it added nothing.
bool recording_read(Recording *recording, const char *path);
bool recording_read_contents(Recording *recording, const char *path, const Contents *contents);

// Only the files of a run, of which there may be none; it says nothing about that. It passes over
// those of the processes that the recording has already.
bool recording_read_run(Recording *recording, const char *folder);

// Appends an empty snapshot.
Snapshot *recording_add(Recording *recording);

// Sorts the processes. Several snapshots of one are not added up: the latest stands.
void recording_put_in_order(Recording *recording);

// The one process, or all of them merged.
Snapshot *recording_merge(const Recording *recording);

// Writes a snapshot file, as output_save does.
bool recording_save(const Snapshot *snapshot, const char *path);

static inline bool recording_is_whole(const Recording *recording) {
    return recording->unreadable + recording->damaged == 0;
}
