#include "cli/records/recording.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "cli/basics/row_index.h"
#include "cli/records/log_summaries.h"
#include "cli/records/merge.h"
#include "cli/records/process.h"
#include "cli/records/run_folder.h"
#include "os/clock.h"
#include "snapshot/capture.h"
#include "snapshot/saved_form.h"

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
    if (!capture_ledger_file(snapshot, contents->bytes, contents->size, problem)) {
        return DECODED_NOTHING;
    }
    SnapshotProcess *process = &snapshot->process;
    uint64_t now = clock_since_1970();
    if (!process_keeps_ledger((pid_t)process->pid, path)) {
        process->ending = ENDING_UNFINISHED;
    } else if (now > process->started_at) {
        process->duration = MAX(process->duration, now - process->started_at);
    }
    return *problem == NULL ? DECODED_WHOLE : DECODED_PART;
}

bool recording_read_contents(Recording *recording, const char *path, const Contents *contents) {
    Snapshot *snapshot = recording_add(recording);
    const char *problem = NULL;
    Decoded decoded = capture_is_ledger(contents->bytes, contents->size)
                          ? read_ledger(snapshot, path, contents, &problem)
                          : snapshot_decode(snapshot, contents->bytes, contents->size, &problem);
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
    for (size_t i = 0; i < total; i++) {
        progress_show("reading files", i, total);
        RunFile file = run_file_parse(paths[i]);
        if (file.kind == RUN_FILE_SNAPSHOT || file.kind == RUN_FILE_LEDGER) {
            uint64_t key = hash_step(hash_step(0, (uint64_t)file.pid), file.started_at);
            if ((*row_index_at(&seen, key))++ == 0) {
                read_process(recording, paths[i]);
            }
        }
    }
}

// A program that does not load the library leaves nothing but its predecessor's exec.
static void add_unseen_successors(Recording *recording) {
    RowIndex later_images = {.arena = recording->arena};
    for (size_t i = recording->count; i-- > 0;) {
        const Snapshot *image = recording->processes[i];
        const SnapshotProcess *before = &image->process;
        if ((*row_index_at(&later_images, before->pid))++ != 0 || before->ending != ENDING_EXEC ||
            strstr(snapshot_text(image, before->options), "programs=") != NULL) {
            continue;
        }
        Snapshot *unseen = recording_add(recording);
        const char *name =
            path_format(recording->arena, "(after %s)", snapshot_text(image, before->program));
        unseen->process = (SnapshotProcess){
            .pid = before->pid,
            .parent_pid = before->parent_pid,
            .program = snapshot_save_text(unseen, name),
            .unmeasured_reason = snapshot_save_text(
                unseen, "it is static or setuid, or was started without Puddle's variables"),
            .ending = ENDING_UNFINISHED,
            .is_descendant = before->is_descendant,
            .started_at = before->started_at + before->duration + 1};
    }
    recording_put_in_order(recording);
}

bool recording_read_run(Recording *recording, const char *folder) {
    // Before the listing, so that a process which ends meanwhile is not counted twice.
    Contents log = {0};
    const char *log_path = path_format(recording->arena, "%s/" RUN_LOG_NAME, folder);
    if (!has_content(log_path) || !contents_open(&log, recording->arena, log_path)) {
        log = (Contents){0};
    }
    read_run_files(recording, folder);
    recording_put_in_order(recording);
    log_summaries_add(recording, (Span){log.bytes, log.size});
    contents_close(&log);
    add_unseen_successors(recording);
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
