// `puddle report`: shows what was recorded, in any format, or names the frames of a log.
#include <stdlib.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/commands/flags.h"
#include "cli/names/log_names.h"
#include "cli/records/recording.h"
#include "cli/views/naming.h"
#include "cli/views/process_table.h"
#include "snapshot/capture.h"
#include "snapshot/saved_form.h"
#include "suppress/suppressions.h"

#define FORMATS "text|json|html|pprof|massif|folded|sarif|valgrind-xml|suppressions|snapshot"
#define USUAL_PROCESS_LIMIT 40

enum { KEY_SUPPRESSIONS = FIRST_LONG_KEY, KEY_ONLY, KEY_PID };

typedef struct {
    Display display;
    const char *path;
    Suppressions suppressions;
    bool filters;
    const char *pid;
} Report;

static error_t parse_flag(int key, char *value, struct argp_state *state) {
    Report *report = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &report->display;
        return 0;
    case 'f':
        display_set_format(&report->display, state, FORMATS, value);
        return 0;
    case KEY_SUPPRESSIONS:
        flag_suppressions(&report->suppressions, value);
        report->filters = true;
        return 0;
    case KEY_ONLY:
        report->suppressions.only = value;
        report->filters = true;
        return 0;
    case KEY_PID:
        report->pid = value;
        return 0;
    default:
        return take_operands(key, value, state, &report->path, 1);
    }
}

static const struct argp *parser(void) {
    static const struct argp_option flags[] = {
        {"format", 'f', FORMATS,
         .doc = "suppressions writes a rule for each finding; snapshot saves the whole with its "
                "names, to be read without the binaries (default: text)"},
        {"suppressions", KEY_SUPPRESSIONS, "FILE",
         .doc = "hide the findings that these rules match; may be repeated"},
        {"only", KEY_ONLY, "PATTERNS",
         .doc = "keep only findings with such a module, function or file; join with +"},
        {"pid", KEY_PID, "PID", .doc = "show only this process of the run"},
        {0}};
    static const struct argp_child children[] = {{.argp = &DISPLAY_FLAGS}, {0}};
    static const struct argp argp = {
        flags, parse_flag, "DIR|SNAPSHOT|LEDGER|LOG",
        "Show what was recorded, with the processes of a run merged. Given a text log, print it "
        "with the names that it lacks.",
        .children = children};
    return &argp;
}

static bool is_format(const Report *report, const char *name) {
    return strcmp(report->display.format_name, name) == 0;
}

static bool report_log(Report *report, Span log) {
    if (!is_format(report, "text") || report->filters || report->pid != NULL) {
        die("%s is a text log, which can only be given names; other formats and filters need the "
            "folder of `puddle run`, or a snapshot",
            report->path);
    }
    Buffer text = {.arena = report->display.namer.arena};
    const Snapshot *places = log_names_resolve(&text, log, &report->display.namer);
    for (size_t i = 0; i < places->notes.count; i++) {
        say("%s", snapshot_text(places, places->notes.rows[i]));
    }
    return output_save(report->display.output, text.bytes, text.size);
}

static void keep_one_process(Recording *recording, const char *pid) {
    size_t kept = 0;
    for (size_t i = 0; i < recording->count; i++) {
        Snapshot *process = recording->processes[i];
        if (strcmp(path_format(recording->arena, "%u", process->process.pid), pid) == 0) {
            recording->processes[kept++] = process;
        }
    }
    if (kept == 0) {
        die("no process with pid %s was recorded there", pid);
    }
    recording->count = kept;
}

// Before merging, so that each process's own verdict agrees with the whole.
static void apply_filters(Report *report, const Recording *recording) {
    for (size_t i = 0; i < recording->count; i++) {
        Snapshot *process = recording->processes[i];
        size_t notes = process->notes.count;
        name_findings(&report->display.namer, process);
        process->notes.count = notes; // naming the whole will note the same
        suppressions_apply(&report->suppressions, process);
    }
}

static bool report_recording(Report *report, Recording *recording) {
    Display *display = &report->display;
    if (report->pid != NULL) {
        keep_one_process(recording, report->pid);
    }
    if (report->filters) {
        apply_filters(report, recording);
    }
    Snapshot *whole = recording_merge(recording);
    if (display->format != NULL) {
        return display_write_format(display, whole, NULL, recording->processes, recording->count);
    }
    if (is_format(report, "snapshot")) {
        namer_name(&display->namer, whole, NULL);
        return recording_save(whole, display->output);
    }
    Buffer text = {.arena = recording->arena};
    if (is_format(report, "suppressions")) {
        name_findings(&display->namer, whole);
        suppressions_generate(&text, whole);
    } else {
        if (recording->count > 1) {
            buffer_append_text(&text, "Processes\n");
            size_t limit = display->style.site_limit;
            process_table_append(&text, recording, limit != 0 ? limit : USUAL_PROCESS_LIMIT);
            buffer_append_text(&text, "\n");
        }
        append_named_section(&text, &display->namer, whole, &display->style);
    }
    must_be_whole(recording->arena);
    return output_save(display->output, text.bytes, text.size);
}

static bool report_path(Report *report, Arena *arena) {
    Recording recording = {.arena = arena};
    Contents file;
    if (path_is_folder(report->path) || !contents_open(&file, arena, report->path)) {
        recording_read(&recording, report->path);
    } else if (!snapshot_is_encoded(file.bytes, file.size) &&
               !capture_is_ledger(file.bytes, file.size) &&
               log_names_is_log((Span){file.bytes, file.size})) {
        return report_log(report, (Span){file.bytes, file.size});
    } else {
        recording_read_contents(&recording, report->path, &file);
        contents_close(&file);
    }
    return recording.count > 0 && report_recording(report, &recording) &&
           recording_is_whole(&recording);
}

static int report_main(int argc, char **argv) {
    Arena arena = {0};
    Report report = {.display.namer.arena = &arena, .suppressions.arena = &arena};
    argp_parse(parser(), argc, argv, 0, NULL, &report);
    output_must_spare(report.display.output, report.path);
    bool is_done = report_path(&report, &arena);
    namer_close(&report.display.namer);
    return is_done ? EXIT_SUCCESS : STATUS_TROUBLE;
}

const Command REPORT_COMMAND = {"report", "show what was recorded, in any format", parser,
                                report_main};
