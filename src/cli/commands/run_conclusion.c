#include "cli/commands/run_conclusion.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/basics/messages.h"
#include "cli/basics/shell_word.h"
#include "cli/records/live.h"
#include "cli/views/naming.h"
#include "cli/views/process_table.h"

#define SCREEN_PROCESSES 8
#define SCREEN_SITES 3

// Saved in the folder, so that no later report of this run reads as clean either.
static void add_unmeasured(const Run *run, Recording *recording, const char *reason) {
    Snapshot *snapshot = recording_add(recording);
    SnapshotProcess *process = &snapshot->process;
    process_set_ending(process, run->status);
    process->pid = (uint32_t)run->pid;
    process->parent_pid = (uint32_t)getpid();
    process->program = snapshot_save_text(snapshot, basename(run->request.program[0]));
    process->command = process->program;
    process->unmeasured_reason = snapshot_save_text(snapshot, reason);
    process->started_at = run->started_at;
    recording_save(snapshot,
                   archive_path(&run->archive, process->pid, run->started_at, "snapshot"));
    recording_put_in_order(recording);
}

void run_gather(const Run *run, Recording *recording) {
    const char *complaint;
    RunEvent question = {.kind = EVENT_ASK_CONCLUSION, .detail = (uint16_t)run->status};
    bool is_answered =
        live_ask(recording, run->collector.connection, question, &complaint) == REPLY_GIVEN;
    collector_leave(run->collector);
    if (is_answered && complaint != NULL) {
        say("the run's files could not all be written: %s", complaint);
    }
    recording_read_run(recording, run->archive.folder);
    if (!is_answered) {
        add_unmeasured(run, recording, "the run's collector was killed, so records may be missing");
    } else if (recording->count == 0) {
        add_unmeasured(run, recording, "no program matched the `programs` option");
    }
}

static void show_screen(Run *run, const Recording *recording, Snapshot *whole) {
    TextStyle style = {.colour = colour_wanted(COLOUR_AUTO, stderr),
                       .findings_only = true,
                       .site_limit = SCREEN_SITES};
    Buffer screen = {.arena = run->arena};
    buffer_append_text(&screen, "puddle: ");
    buffer_append_escaped(&screen, basename(run->request.program[0]));
    buffer_append_text(&screen, " ");
    Snapshot ended = {};
    process_set_ending(&ended.process, run->status);
    text_ending(&screen, &ended);
    buffer_append_text(&screen, "\n");
    process_table_append(&screen, recording, SCREEN_PROCESSES);
    append_named_section(&screen, &run->request.namer, whole, &style);
    buffer_append_text(&screen, "log: ");
    buffer_append_escaped(&screen, run->archive.log);
    buffer_append_text(&screen, "\nmore: puddle report ");
    shell_word_append(&screen, run->archive.folder);
    buffer_append_text(&screen, "\n");
    progress_clear();
    fputs(must(screen.bytes), stderr);
}

bool run_conclude(Run *run) {
    Recording recording = {.arena = run->arena};
    run_gather(run, &recording);
    Snapshot *whole = recording_merge(&recording);
    if (!run->request.is_quiet) {
        show_screen(run, &recording, whole);
    }
    namer_close(&run->request.namer);
    progress_clear();
    const Options *options = &run->request.options;
    if (run->status != 0 || !verdict_fails_run(verdict_of(whole), options)) {
        return false;
    }
    Buffer missing = {.arena = run->arena};
    text_missing_verdicts(&missing, whole, options);
    fputs(missing.size != 0 ? missing.bytes : "", stderr);
    return true;
}
