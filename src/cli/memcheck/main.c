// puddle-memcheck: the run of `puddle run`, with Valgrind's flags, output and exit status.
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/commands/run_conclusion.h"
#include "cli/commands/run_start.h"
#include "cli/launch/supervisor.h"
#include "cli/memcheck/flags.h"
#include "cli/records/run_folder.h"
#include "cli/views/naming.h"
#include "options/span.h"
#include "text/overruns.h"

static const char *expand_name(Arena *arena, const char *pattern, uint32_t pid) {
    Buffer name = {.arena = arena};
    for (Span rest = span_of(pattern); rest.size != 0;) {
        if (span_take(&rest, "%p")) {
            buffer_format(&name, "%u", pid);
        } else if (span_take(&rest, "%q{")) {
            Span word = span_take_until(&rest, '}');
            const char *variable = path_format(arena, "%.*s", SPAN_ARGUMENTS(word));
            const char *value = getenv(variable);
            if (value == NULL) {
                die("%s names the variable %s, which is not set", pattern, variable);
            }
            buffer_append_text(&name, value);
        } else {
            span_skip(&rest, strncmp(rest.start, "%%", 2) == 0);
            buffer_append(&name, rest.start, 1);
            span_skip(&rest, 1);
        }
    }
    return name.size != 0 ? name.bytes : "";
}

static bool is_per_process(const Destination *destination) {
    return destination->file != NULL && strstr(destination->file, "%p") != NULL;
}

static FILE *open_destination(const Destination *destination, Arena *arena, uint32_t pid) {
    const char *path =
        destination->file != NULL ? expand_name(arena, destination->file, pid) : NULL;
    int file = path != NULL ? descriptor_clear_of_streams(
                                  open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600))
                            : fcntl(destination->descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    FILE *stream = file >= 0 ? fdopen(file, "w") : NULL;
    if (stream == NULL) {
        die("cannot write %s: %m", path != NULL ? path : "to that descriptor");
    }
    return stream;
}

// A mistake is better found before the program runs. NULL if each process has a file of its own.
static FILE *open_shared(const Destination *destination, Arena *arena) {
    if (is_per_process(destination)) {
        expand_name(arena, destination->file, 0);
        return NULL;
    }
    return open_destination(destination, arena, 0);
}

static bool is_skipped(const MemcheckRequest *request, const Snapshot *snapshot, Arena *arena) {
    const char *path = snapshot->modules.count > 1
                           ? snapshot_text(snapshot, snapshot->modules.rows[1].path)
                           : snapshot_text(snapshot, snapshot->process.program);
    char *patterns = path_format(arena, "%s", request->skipped_children);
    for (const char *pattern; (pattern = strsep(&patterns, ",")) != NULL;) {
        if (fnmatch(pattern, path, 0) == 0) {
            return true;
        }
    }
    return false;
}

// Valgrind follows a fork always, and an exec only if it is told to. It reports nothing at an exec.
static void keep_traced(const MemcheckRequest *request, Recording *recording) {
    RowIndex is_untraced = {.arena = recording->arena}; // by pid, for its latest image
    size_t kept = 0;
    for (size_t i = 0; i < recording->count; i++) {
        Snapshot *snapshot = recording->processes[i];
        const SnapshotProcess *process = &snapshot->process;
        bool is_left_out =
            *row_index_at(&is_untraced, process->parent_pid) ||
            (i != 0 && !process->is_fork &&
             (!request->traces_children || is_skipped(request, snapshot, recording->arena)));
        is_left_out |= !process->is_fork && *row_index_at(&is_untraced, process->pid);
        *row_index_at(&is_untraced, process->pid) = is_left_out;
        if (!is_left_out && process->ending != ENDING_EXEC &&
            !(process->is_fork && request->silences_forks)) {
            recording->processes[kept++] = snapshot;
        }
    }
    if (kept == 0) {
        say("the program called exec, so nothing was checked; see --trace-children=yes");
    }
    recording->count = kept;
}

static void write_text(const MemcheckRequest *request, const ValgrindReport *report, FILE *shared) {
    const Snapshot *snapshot = report->snapshot;
    Buffer text = {.arena = snapshot->arena};
    if (!request->writes_xml) {
        valgrind_text_append(&text, report);
    }
    if (request->generates_rules) {
        suppressions_generate(&text, snapshot);
    }
    must_be_whole(snapshot->arena);
    FILE *out = shared != NULL
                    ? shared
                    : open_destination(&request->text, snapshot->arena, snapshot->process.pid);
    if (fputs(text.size != 0 ? text.bytes : "", out) < 0 ||
        (out == shared ? fflush(out) : fclose(out)) != 0) {
        die("cannot write the log: %m");
    }
}

static void write_document(FILE *out, const ValgrindReport *reports, size_t count) {
    bool is_written = count == 0 || valgrind_xml_write(out, reports, count);
    if (fclose(out) != 0 || !is_written) {
        die("cannot write the XML: %m");
    }
}

static void write_xml(const MemcheckRequest *request, const ValgrindReport *reports, size_t count,
                      FILE *shared) {
    if (shared != NULL) {
        write_document(shared, reports, count);
        return;
    }
    for (size_t i = 0; request->writes_xml && i < count; i++) {
        const Snapshot *snapshot = reports[i].snapshot;
        write_document(open_destination(&request->xml, snapshot->arena, snapshot->process.pid),
                       &reports[i], 1);
    }
}

// Besides the findings, a report may show any live block, the crash, and what spent a budget.
static void name_shown_sites(Namer *namer, Snapshot *snapshot) {
    bool *wanted = wanted_frames_new(snapshot);
    for (uint32_t site = 1; site < snapshot->sites.count; site++) {
        if (snapshot->sites.rows[site].live.blocks != 0 || site == snapshot->process.crash_site) {
            wanted_frames_add_site(wanted, snapshot, site);
        }
    }
    for (size_t i = 0; i < snapshot->overruns.count; i++) {
        wanted_frames_add_site(wanted, snapshot,
                               overrun_heaviest_site(snapshot, &snapshot->overruns.rows[i]));
    }
    namer_name(namer, snapshot, wanted);
    name_findings(namer, snapshot);
}

// A test suite would leave a folder for each test. One that a daemon still records into stays.
static void remove_records(const Run *run) {
    if (access(path_format(run->arena, "%s/" RUN_SOCKET_NAME, run->archive.folder), F_OK) != 0) {
        run_folder_empty(run->arena, run->archive.folder);
        rmdir(run->archive.folder);
    }
}

// A program that is annotated for Valgrind expects to be heard. The user's own options come later,
// and so can turn that off.
static void inherit_options(Options *options, Arena *arena) {
    const char *variable = getenv("PUDDLE_OPTIONS");
    Span users = span_of(variable != NULL ? variable : "");
    span_take(&users, BYTE_ORDER_MARK);
    setenv("PUDDLE_OPTIONS", path_format(arena, "annotations=on:%s", users.start), true);
    run_inherit_options(options);
}

int main(int, char **argv) {
    die_with_status(EXIT_FAILURE);
    Arena arena = {};
    Run run = {.arena = &arena, .request.namer = {.arena = &arena, .search.is_quick = true}};
    Options *options = &run.request.options;
    inherit_options(options, &arena);
    bool keeps_records = options->output[0] != '\0';
    MemcheckRequest request = memcheck_read_flags(argv + 1, options, &arena);
    FILE *text = open_shared(&request.text, &arena);
    FILE *xml = request.writes_xml ? open_shared(&request.xml, &arena) : NULL;
    run.request.program = request.program;
    run_to_end(&run);

    Recording recording = {.arena = &arena};
    run_gather(&run, &recording);
    keep_traced(&request, &recording);
    ValgrindReport *reports = must(arena_take(&arena, recording.count + 1, sizeof *reports));
    bool has_errors = recording.count == 0;
    for (size_t i = 0; i < recording.count; i++) {
        Snapshot *snapshot = recording.processes[i];
        name_shown_sites(&run.request.namer, snapshot);
        reports[i] = valgrind_report(snapshot, &request.style, snapshot->arena);
        write_text(&request, &reports[i], text);
        Verdict verdict = verdict_of(snapshot);
        has_errors |=
            reports[i].errors != 0 || verdict.incidents[INCIDENT_FINDINGS] != 0 ||
            (verdict.incidents[INCIDENT_NO_VERDICT] != 0 && options->unmeasured == UNMEASURED_FAIL);
    }
    write_xml(&request, reports, recording.count, xml);
    if (text != NULL) {
        fclose(text); // each report has been flushed
    }
    if (!keeps_records) {
        remove_records(&run);
    }
    if (has_errors && request.error_exitcode != 0 && WIFEXITED(run.status)) {
        return request.error_exitcode;
    }
    supervisor_end_like(run.status);
}
