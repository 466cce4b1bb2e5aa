#include "cli/collect/archive.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/names/lasting_frames.h"
#include "cli/records/run_folder.h"
#include "cli/views/naming.h"
#include "os/files.h"
#include "snapshot/frame_names.h"
#include "snapshot/saved_form.h"
#include "text/log_entry.h"

// With more records than this in line, the collector deals with one at once, and the run waits.
#define LINE_LIMIT 256

Record *record_new(void) {
    Record *record = must(calloc(1, sizeof *record));
    record->kind = EVENT_REPORT;
    snapshot_init(&record->snapshot, &record->arena);
    must_be_whole(&record->arena);
    return record;
}

Record *record_decode(const void *bytes, size_t size) {
    Record *record = record_new();
    if (snapshot_decode(&record->snapshot, bytes, size, &(const char *){}) == DECODED_NOTHING) {
        record_free(record);
        return NULL;
    }
    return record;
}

void record_free(Record *record) {
    if (record != NULL) {
        arena_release(&record->arena);
        free(record);
    }
}

void process_set_ending(SnapshotProcess *process, int status) {
    process->ending = WIFEXITED(status) ? ENDING_EXIT : ENDING_SIGNAL;
    process->status = (uint32_t)(WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static int open_log(const Archive *archive, uint32_t pid) {
    char path[PATH_MAX];
    bool is_chosen = archive->options->log[0] != '\0';
    if (is_chosen && !log_name_expand(path, sizeof path, archive->log, pid)) {
        return -ENAMETOOLONG;
    }
    return file_open(is_chosen ? path : archive->log,
                     O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | (is_chosen ? 0 : O_NOFOLLOW));
}

void archive_open(Archive *archive) {
    const char *chosen = archive->options->log;
    archive->log = chosen[0] != '\0'
                       ? chosen
                       : path_format(archive->arena, "%s/" RUN_LOG_NAME, archive->folder);
    archive->log_device = -1;
    archive->keeps_spares = true;
    archive->named_frames.arena = archive->arena;
    STAILQ_INIT(&archive->line);
    snapshot_init(&archive->named, archive->arena);
    if (chosen[0] == '\0' || log_name_is_stderr(chosen) || strstr(chosen, "%p") != NULL) {
        return;
    }
    int file = open_log(archive, 0);
    if (file < 0) {
        die("cannot write the log %s: %s", chosen, strerror(-file));
    }
    // What a name such as /dev/stdout means depends on who opens it.
    if (strncmp(chosen, "/dev/", strlen("/dev/")) == 0 || ftruncate(file, 0) != 0) {
        archive->log_device = file;
        return;
    }
    fchmod(file, S_IRUSR | S_IWUSR);
    file_write(file, LOG_PREFACE, strlen(LOG_PREFACE));
    close(file);
}

const char *archive_path(const Archive *archive, uint32_t pid, uint64_t started_at,
                         const char *suffix) {
    static char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%" PRIu32 ".%" PRIu64 ".%s", archive->folder, pid, started_at,
             suffix);
    return path;
}

bool archive_has_files_of(const Archive *archive, uint32_t pid, uint64_t since) {
    Arena scratch = {};
    bool has_files = false;
    for (const char **path = run_folder_list(&scratch, archive->folder);
         path != NULL && *path != NULL; path++) {
        RunFile file = run_file_parse(*path);
        has_files |=
            file.kind != RUN_FILE_OTHER && file.pid == (pid_t)pid && file.started_at > since;
    }
    arena_release(&scratch);
    return has_files;
}

static uint32_t *known_frame(Archive *archive, const Snapshot *snapshot,
                             const SnapshotFrame *frame) {
    const SnapshotModule *module = &snapshot->modules.rows[frame->module];
    uint64_t key = hash_text(hash_text(frame->is_data, snapshot_text(snapshot, module->path)),
                             snapshot_text(snapshot, module->build_id));
    return row_index_at(&archive->named_frames, hash_step(key, frame->offset));
}

// The processes of a tree share most of their frames, and reading debug data for each would be
// slow. A binary without a build id may be another by now.
static void name_frames(Archive *archive, Snapshot *snapshot, bool *wanted) {
    Snapshot *named = &archive->named;
    for (size_t i = 1; i < snapshot->frames.count; i++) {
        SnapshotFrame *frame = &snapshot->frames.rows[i];
        uint32_t known = wanted[i] ? *known_frame(archive, snapshot, frame) : 0;
        if (known != 0) {
            frame_names_copy(snapshot, frame, named, &named->frames.rows[known]);
            wanted[i] = false;
        }
    }
    if (memchr(wanted, true, snapshot->frames.count) == NULL) {
        return;
    }
    size_t notes = snapshot->notes.count;
    namer_name(archive->namer, snapshot, wanted);
    snapshot->notes.count = notes; // whoever shows the snapshot notes the same, if it still holds
    for (size_t i = 1; i < snapshot->frames.count; i++) {
        const SnapshotFrame *frame = &snapshot->frames.rows[i];
        if (wanted[i] && snapshot->modules.rows[frame->module].build_id != 0) {
            *known_frame(archive, snapshot, frame) = (uint32_t)named->frames.count;
            frame_names_copy(named, must(snapshot_add_frames(named, 1)), snapshot, frame);
        }
    }
}

// The process has applied the rules too, unless their files or the binaries were out of its reach.
void archive_apply_rules(Archive *archive, Snapshot *snapshot) {
    if ((archive->rules.count != 0 || archive->rules.only != NULL) &&
        verdict_has_findings(snapshot)) {
        size_t notes = snapshot->notes.count;
        name_findings(archive->namer, snapshot);
        snapshot->notes.count = notes;
        suppressions_apply(&archive->rules, snapshot);
    }
}

static void write_log(Archive *archive, Record *record) {
    LogEntry entry = {&record->snapshot, record->logged_errors, record->kind != EVENT_ERROR};
    if (archive->options->names != NAMES_NEVER && !log_entry_is_brief(&entry)) {
        name_frames(archive, entry.snapshot, must(log_entry_wanted_frames(&entry)));
    }
    if (log_name_is_stderr(archive->log)) { // each process writes to its own
        return;
    }
    Buffer text = {.arena = &record->arena};
    log_entry_append(&text, &entry);
    int file = archive->log_device >= 0 ? archive->log_device
                                        : open_log(archive, record->snapshot.process.pid);
    int result = file < 0 ? file : file_write(file, text.bytes, text.size);
    archive->save_error = result != 0 ? -result : archive->save_error;
    file_close(file != archive->log_device ? file : -1);
}

// The program may remove the folder, or fill its disk.
static void save(Archive *archive, const Snapshot *snapshot) {
    Buffer bytes = {.arena = snapshot->arena};
    snapshot_encode(snapshot, &bytes);
    must_be_whole(snapshot->arena);
    const char *path =
        archive_path(archive, snapshot->process.pid, snapshot->process.started_at, "snapshot");
    int result = file_replace(path, bytes.bytes, bytes.size);
    archive->save_error = result != 0 ? -result : archive->save_error;
    bool matters = verdict_has_findings(snapshot) || verdict_incident(snapshot, 0, &(Incident){});
    if (archive->keeps_spares && (result != 0 || matters || !snapshot->process.is_descendant)) {
        Spare *spare = must(malloc(sizeof *spare + bytes.size));
        *spare = (Spare){archive->spares, path_format(archive->arena, "%s", path), bytes.size};
        memcpy(spare->bytes, bytes.bytes, bytes.size);
        archive->spares = spare;
    }
}

void archive_add(Archive *archive, Record *record) {
    STAILQ_INSERT_TAIL(&archive->line, record, next);
    if (++archive->line_length > LINE_LIMIT) {
        archive_work(archive);
    }
}

bool archive_work(Archive *archive) {
    Record *record = STAILQ_FIRST(&archive->line);
    if (record == NULL) {
        return false;
    }
    STAILQ_REMOVE_HEAD(&archive->line, next);
    archive->line_length--;
    archive_apply_rules(archive, &record->snapshot);
    write_log(archive, record);
    if (record->kind == EVENT_REPORT) {
        if (archive->options->names != NAMES_NEVER) {
            name_frames(archive, &record->snapshot, lasting_frames(&record->snapshot));
        }
        save(archive, &record->snapshot);
    }
    record_free(record);
    return true;
}
