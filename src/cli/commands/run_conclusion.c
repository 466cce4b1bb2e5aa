#include "cli/commands/run_conclusion.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/basics/messages.h"
#include "cli/names/log_names.h"
#include "cli/records/process.h"
#include "cli/records/recording.h"
#include "cli/records/run_folder.h"
#include "cli/views/naming.h"
#include "cli/views/process_table.h"
#include "os/clock.h"
#include "snapshot/figures.h"

#define SCREEN_PROCESSES 8
#define SCREEN_SITES 3

static SnapshotProcess ending_of(int status) {
    return WIFEXITED(status)
               ? (SnapshotProcess){.ending = ENDING_EXIT, .status = (uint32_t)WEXITSTATUS(status)}
               : (SnapshotProcess){.ending = ENDING_SIGNAL, .status = (uint32_t)WTERMSIG(status)};
}

// Saved in the folder, so that no later report of this run reads as clean either.
static void record_as_unmeasured(const Run *run, Recording *recording, const char *reason) {
    Snapshot *snapshot = recording_add(recording);
    SnapshotProcess *process = &snapshot->process;
    *process = ending_of(run->status);
    process->pid = (uint32_t)run->pid;
    process->parent_pid = (uint32_t)getpid();
    process->program = snapshot_save_text(snapshot, basename(run->request.program[0]));
    process->command = snapshot_save_text(snapshot, run->request.program[0]);
    process->unmeasured_reason = snapshot_save_text(snapshot, reason);
    process->started_at = run->started_at;
    process->duration = clock_since_1970() - run->started_at;
    recording_save(snapshot, path_format(run->arena, "%s/%d.%llu.snapshot", run->folder, run->pid,
                                         (unsigned long long)run->started_at));
    recording_put_in_order(recording);
}

// The child of daemon() takes over its parent's ledger, which then leaves no record of its own.
static bool is_heir(const Run *run, const SnapshotProcess *process) {
    return run->inspection.obstacle == NULL && !process->is_fork && process->is_descendant;
}

// With `programs`, the first process need not be among those that record.
static void account_for_program(const Run *run, Recording *recording) {
    bool is_filtered = run->request.options.programs[0] != '\0';
    for (size_t i = 0; i < recording->count; i++) {
        const SnapshotProcess *process = &recording->processes[i]->process;
        if (is_filtered || process->pid == (uint32_t)run->pid ||
            (i == 0 && is_heir(run, process))) {
            return;
        }
    }
    const char *otherwise =
        is_filtered ? "no program matched the `programs` option" : "it left no record";
    const char *obstacle = run->inspection.obstacle;
    record_as_unmeasured(run, recording, obstacle != NULL ? obstacle : otherwise);
}

static void name_log(Run *run, const char *path) {
    Contents log;
    int file = file_open_regular(path);
    if (file < 0 || close(file) != 0 || !contents_open(&log, run->arena, path)) {
        return;
    }
    Buffer named = {.arena = run->arena};
    if (log_names_is_log((Span){log.bytes, log.size})) {
        log_names_resolve(&named, (Span){log.bytes, log.size}, &run->request.namer);
        output_save(path, named.bytes, named.size);
    }
    contents_close(&log);
}

// A log that a process still holds open must not be replaced: its section would be lost.
static void name_logs(Run *run, const Recording *recording, const char *pattern) {
    if (strcmp(pattern, "stderr") == 0 || run->request.options.names == NAMES_NEVER) {
        return;
    }
    bool is_in_use = false;
    for (size_t i = 0; i < recording->count; i++) {
        is_in_use |= recording->processes[i]->process.ending == ENDING_RUNNING;
    }
    const char *pid_mark = strstr(pattern, "%p");
    if (pid_mark == NULL && !is_in_use) {
        name_log(run, pattern);
    }
    for (size_t i = 0; pid_mark != NULL && !is_in_use && i < recording->count; i++) {
        name_log(run, path_format(run->arena, "%.*s%u%s", (int)(pid_mark - pattern), pattern,
                                  recording->processes[i]->process.pid, pid_mark + strlen("%p")));
    }
}

// Quoted if need be, so that the line can be pasted into a shell.
static void append_shell_word(Buffer *out, const char *word) {
    bool needs_quotes = false;
    for (const char *at = word; *at != '\0'; at++) {
        needs_quotes |= !isalnum((unsigned char)*at) && strchr("/._+-", *at) == NULL;
    }
    buffer_append_text(out, needs_quotes ? "'" : "");
    for (char *rest = path_format(out->arena, "%s", word); rest != NULL;) {
        buffer_append_escaped(out, strsep(&rest, "'"));
        buffer_append_text(out, rest != NULL ? "'\\''" : "");
    }
    buffer_append_text(out, needs_quotes ? "'" : "");
}

static void show_screen(Run *run, const Recording *recording, Snapshot *whole, const char *log) {
    TextStyle style = {.colour = colour_wanted(COLOUR_AUTO, stderr),
                       .findings_only = true,
                       .site_limit = SCREEN_SITES};
    Buffer screen = {.arena = run->arena};
    buffer_append_text(&screen, "puddle: ");
    buffer_append_escaped(&screen, basename(run->request.program[0]));
    buffer_append_text(&screen, " ");
    text_ending(&screen, &(Snapshot){.process = ending_of(run->status)});
    buffer_append_text(&screen, "\n");
    process_table_append(&screen, recording, SCREEN_PROCESSES);
    append_named_section(&screen, &run->request.namer, whole, &style);
    buffer_append_text(&screen, "log: ");
    buffer_append_escaped(&screen, log);
    buffer_append_text(&screen, "\nmore: puddle report ");
    append_shell_word(&screen, run->folder);
    buffer_append_text(&screen, "\n");
    progress_clear();
    fputs(must(screen.bytes), stderr);
}

bool run_conclude(Run *run) {
    const Options *options = &run->request.options;
    if (!run->inspection.rejects_preload) {
        process_await_newborns(
            path_format(run->arena, "PUDDLE_OPTIONS=%s", getenv("PUDDLE_OPTIONS")));
    }
    Recording recording = {.arena = run->arena};
    recording_read_run(&recording, run->folder);
    account_for_program(run, &recording);
    Snapshot *whole = recording_merge(&recording);
    const char *log = options->log[0] != '\0'
                          ? options->log
                          : path_format(run->arena, "%s/" RUN_LOG_NAME, run->folder);
    name_logs(run, &recording, log);
    if (!run->request.is_quiet) {
        show_screen(run, &recording, whole, log);
    }
    namer_close(&run->request.namer);
    progress_clear();
    return verdict_has_findings(whole) || whole->process.unmeasured_reason != 0;
}
