#include "cli/records/recording.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "cli/basics/row_index.h"
#include "cli/records/live.h"
#include "cli/records/merge.h"
#include "cli/records/run_folder.h"
#include "os/clock.h"
#include "snapshot/capture.h"
#include "snapshot/saved_form.h"
#include "snapshot/secrets.h"
#include "snapshot/verdict.h"

Snapshot *recording_add(Recording *recording) {
    Arena *arena = recording->arena;
    recording->processes =
        must(arena_grow(arena, (void *)recording->processes, &recording->capacity,
                        recording->count + 1, sizeof(Snapshot *)));
    Snapshot *snapshot = must(arena_take(arena, 1, sizeof *snapshot));
    snapshot_init(snapshot, arena);
    must_be_whole(arena);
    return recording->processes[recording->count++] = snapshot;
}

static Decoded read_ledger(Snapshot *snapshot, const char *path, const Contents *contents,
                           const char **problem) {
    if (!capture_ledger_file(&(Capture){}, snapshot, contents->bytes, contents->size, problem)) {
        return DECODED_NOTHING;
    }
    SnapshotProcess *process = &snapshot->process;
    uint64_t now = clock_since_1970();
    if (!run_file_is_in_use(path)) {
        process->ending = ENDING_UNFINISHED;
    } else if (now > process->started_at) {
        process->duration = MAX(process->duration, now - process->started_at);
    }
    return *problem == NULL ? DECODED_WHOLE : DECODED_PART;
}

// The library masks the secrets in a command line, but files of version 1 still have them.
static void mask_secrets(Snapshot *snapshot) {
    TextId old = snapshot->process.command;
    char *command = snapshot->text.rows + old;
    if (strstr(snapshot_text(snapshot, snapshot->process.options), "show_data=on") != NULL) {
        return;
    }
    size_t capacity = 2 * strlen(command) + 1;
    char *masked = must(arena_take(snapshot->arena, capacity, 1));
    secrets_join_masked(masked, capacity, (char *[]){command, NULL});
    if (strcmp(masked, command) != 0) {
        memset(command, 0, strlen(command));
        snapshot->process.command = snapshot_save_text(snapshot, masked);
    }
}

bool recording_read_contents(Recording *recording, const char *path, const Contents *contents) {
    Snapshot *snapshot = recording_add(recording);
    const char *problem = NULL;
    Decoded decoded = capture_is_ledger(contents->bytes, contents->size)
                          ? read_ledger(snapshot, path, contents, &problem)
                          : snapshot_decode(snapshot, contents->bytes, contents->size, &problem);
    if (decoded != DECODED_NOTHING) {
        mask_secrets(snapshot);
    }
    must_be_whole(recording->arena);
    if (decoded != DECODED_WHOLE) {
        say("%s: %s", path, problem);
    }
    recording->damaged += decoded == DECODED_PART;
    recording->unreadable += decoded == DECODED_NOTHING;
    recording->count -= decoded == DECODED_NOTHING;
    return decoded != DECODED_NOTHING;
}

static bool read_file(Recording *recording, const char *path) {
    Contents contents;
    if (!contents_open(&contents, recording->arena, path)) {
        say("cannot read %s: %m", path);
        recording->unreadable++;
        return false;
    }
    bool is_read = recording_read_contents(recording, path, &contents);
    contents_close(&contents);
    return is_read;
}

static bool has_content(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

// A process may end at any moment, writing its snapshot and then removing its ledger. So the ledger
// is opened first, and the snapshot preferred.
static void read_process(Recording *recording, const char *either_path) {
    const char *snapshot = run_file_sibling(recording->arena, either_path, "snapshot");
    const char *ledger = run_file_sibling(recording->arena, either_path, "ledger");
    Contents contents = {0};
    bool has_ledger = has_content(ledger);
    bool is_open = has_ledger && contents_open(&contents, recording->arena, ledger);
    bool has_snapshot = has_content(snapshot);
    if (has_snapshot && read_file(recording, snapshot)) {
        // It supersedes the ledger.
    } else if (is_open) {
        recording_read_contents(recording, ledger, &contents);
    } else if (has_ledger && !has_snapshot) {
        read_file(recording, ledger);
    }
    if (is_open) {
        contents_close(&contents);
    }
}

static int compare_numbers(uint64_t one, uint64_t other) {
    return (one > other) - (one < other);
}

static int compare_starts(const void *left, const void *right) {
    const SnapshotProcess *one = &(*(Snapshot *const *)left)->process;
    const SnapshotProcess *other = &(*(Snapshot *const *)right)->process;
    int order = compare_numbers(one->started_at, other->started_at);
    order = order != 0 ? order : compare_numbers(one->pid, other->pid);
    return order != 0 ? order : compare_numbers(one->duration, other->duration);
}

void recording_put_in_order(Recording *recording) {
    if (recording->count == 0) {
        return;
    }
    Snapshot **processes = recording->processes;
    qsort((void *)processes, recording->count, sizeof(Snapshot *), compare_starts);
    size_t last = 0;
    for (size_t i = 1; i < recording->count; i++) {
        last += processes[i]->process.pid != processes[last]->process.pid ||
                processes[i]->process.started_at != processes[last]->process.started_at;
        processes[last] = processes[i];
    }
    recording->count = last + 1;
}

static uint64_t image_key(uint32_t pid, uint64_t started_at) {
    return hash_step(hash_step(0, pid), started_at);
}

static void read_run_files(Recording *recording, const char *folder) {
    const char **paths = run_folder_list(recording->arena, folder);
    if (paths == NULL) {
        say("cannot read %s: %m", folder);
        recording->unreadable++;
        return;
    }
    size_t total = 0;
    while (paths[total] != NULL) {
        total++;
    }
    RowIndex seen = {.arena = recording->arena};
    for (size_t i = 0; i < recording->count; i++) {
        const SnapshotProcess *process = &recording->processes[i]->process;
        *row_index_at(&seen, image_key(process->pid, process->started_at)) = true;
    }
    for (size_t i = 0; i < total; i++) {
        progress_show("reading files", i, total);
        RunFile file = run_file_parse(paths[i]);
        if (file.kind == RUN_FILE_SNAPSHOT || file.kind == RUN_FILE_LEDGER) {
            if ((*row_index_at(&seen, image_key((uint32_t)file.pid, file.started_at)))++ == 0) {
                read_process(recording, paths[i]);
            }
        }
    }
}

bool recording_read_run(Recording *recording, const char *folder) {
    read_run_files(recording, folder);
    recording_put_in_order(recording);
    return recording->count > 0;
}

// A folder that no run made may hold the numbered snapshots of the bare preload.
static bool read_loose_snapshots(Recording *recording, const char *folder) {
    const char **paths = run_folder_list(recording->arena, folder);
    for (; paths != NULL && *paths != NULL; paths++) {
        const char *suffix = strrchr(*paths, '.');
        if (suffix != NULL && strcmp(suffix, ".snapshot") == 0 && has_content(*paths)) {
            read_file(recording, *paths);
        }
    }
    recording_put_in_order(recording);
    if (recording->count + recording->unreadable == 0) {
        say("%s holds no snapshot or ledger: nothing was measured there", folder);
    }
    return recording->count > 0;
}

bool recording_read(Recording *recording, const char *path) {
    if (!path_is_folder(path)) {
        return read_file(recording, path);
    }
    live_add_running(recording, path);
    return recording_read_run(recording, path) ||
           (recording->unreadable == 0 && read_loose_snapshots(recording, path));
}

Snapshot *recording_merge(const Recording *recording) {
    Snapshot *whole =
        recording->count == 1
            ? recording->processes[0]
            : merge_snapshots(recording->arena, recording->processes, recording->count);
    if (recording->unreadable != 0) {
        snapshot_note(whole, "%zu of the run's files could not be read, so figures may be short.",
                      recording->unreadable);
        verdict_add_incident(whole, &(Incident){INCIDENT_NO_VERDICT, .program = "a process",
                                                .reason = "its file could not be read"});
        whole->process.scan = MIN(whole->process.scan, SCAN_PARTIAL);
    }
    return whole;
}

bool recording_save(const Snapshot *snapshot, const char *path) {
    if ((path == NULL || strcmp(path, "-") == 0) && isatty(STDOUT_FILENO)) {
        say("a snapshot is binary, and this is a terminal; use --output");
        return false;
    }
    Buffer encoded = {.arena = snapshot->arena};
    snapshot_encode(snapshot, &encoded);
    must_be_whole(snapshot->arena);
    return output_save(path, encoded.bytes, encoded.size);
}
