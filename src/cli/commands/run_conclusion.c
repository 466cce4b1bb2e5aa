#include "cli/commands/run_conclusion.h"

#include <ctype.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/basics/messages.h"
#include "cli/names/log_names.h"
#include "cli/records/recording.h"
#include "cli/records/run_folder.h"
#include "cli/views/naming.h"
#include "cli/views/process_table.h"
#include "os/clock.h"
#include "report/figures.h"

#define SCREEN_PROCESSES 8
#define SCREEN_SITES 3

// Saved in the folder, so that no later report of this run reads as clean either.
static void record_as_unmeasured(const Run *run, Recording *recording, uint64_t started_at,
                                 const char *reason) {
    Snapshot *snapshot = recording_add(recording);
    TextId program = snapshot_save_text(snapshot, basename(run->request.program[0]));
    snapshot->process =
        (SnapshotProcess){.pid = (uint32_t)run->pid,
                          .parent_pid = (uint32_t)getpid(),
                          .program = program,
                          .command = snapshot_save_text(snapshot, run->request.program[0]),
                          .unmeasured_reason = snapshot_save_text(snapshot, reason),
                          .ending = WIFEXITED(run->status) ? ENDING_EXIT : ENDING_SIGNAL,
                          .status = (uint32_t)(WIFEXITED(run->status) ? WEXITSTATUS(run->status)
                                                                      : WTERMSIG(run->status)),
                          .started_at = started_at,
                          .duration = clock_since_1970() - started_at};
    recording_save(snapshot, path_format(run->arena, "%s/%d.%llu.snapshot", run->folder, run->pid,
                                         (unsigned long long)started_at));
    recording_put_in_order(recording);
}

// The image that the program's pid ran last, or NULL.
static const Snapshot *last_image(const Recording *recording, pid_t pid) {
    for (size_t i = recording->count; i-- > 0;) {
        if (recording->processes[i]->process.pid == (uint32_t)pid) {
            return recording->processes[i];
        }
    }
    return NULL;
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
    buffer_format(&screen, "puddle: %s process%s\n", figure_count(recording->count).text,
                  recording->count == 1 ? "" : "es");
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
    Recording recording = {.arena = run->arena};
    recording_read_run(&recording, run->folder);
    const Snapshot *last = last_image(&recording, run->pid);
    if (options->programs[0] != '\0' && recording.count == 0) {
        record_as_unmeasured(run, &recording, run->started_at,
                             "no program's name matched `programs`");
    } else if (options->programs[0] != '\0') {
        // The first process need not be among those chosen.
    } else if (last == NULL) {
        const char *obstacle = run->inspection.obstacle;
        record_as_unmeasured(run, &recording, run->started_at,
                             obstacle != NULL ? obstacle : "it did not load the library");
    } else if (last->process.ending == ENDING_EXEC) {
        record_as_unmeasured(run, &recording, last->process.started_at + last->process.duration,
                             "it went on to a program that did not load the library: static, "
                             "setuid, or with LD_PRELOAD removed");
    }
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
    return snapshot_has_findings(whole) || whole->process.unmeasured_reason != 0;
}
