#include "cli/commands/run_start.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/basics/files.h"
#include "cli/collect/collector.h"
#include "cli/commands/flags.h"
#include "cli/launch/inspect.h"
#include "cli/launch/preload.h"
#include "cli/launch/supervisor.h"
#include "cli/records/run_folder.h"
#include "cli/records/wire.h"
#include "os/clock.h"
#include "os/sandbox.h"

void run_inherit_options(Options *options) {
    options_set_defaults(options);
    options_parse(options, getenv("PUDDLE_OPTIONS"), say_complaint, NULL);
    if (getenv(RUN_VARIABLE) != NULL) { // inside another run, whose files are not for this one
        options_set(options, "output", "", die_of_complaint, NULL);
        options_set(options, "log", "", die_of_complaint, NULL);
    }
}

// A mistake is better found now than in an hour. The paths become absolute, because descendants may
// start in any folder.
static void read_rules(Options *options, Suppressions *rules) {
    char here[PATH_MAX];
    bool knows_folder = getcwd(here, sizeof here) != NULL;
    char *paths = path_format(rules->arena, "%s", options->suppressions);
    options_set(options, "suppressions", "", die_of_complaint, NULL);
    for (const char *path; (path = strsep(&paths, "\n")) != NULL && path[0] != '\0';) {
        if (path[0] != '/' && knows_folder) {
            path = path_format(rules->arena, "%s/%s", here, path);
        }
        flag_suppressions(rules, path);
        options_set(options, "suppressions", path, die_of_complaint, NULL);
    }
}

[[noreturn]] static void fail_to_start(const char *program, int error) {
    say("cannot run %s: %s", program, strerror(error));
    exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

static RunTicket make_ticket(const Run *run) {
    const Options *options = &run->request.options;
    struct rlimit file_size;
    getrlimit(RLIMIT_FSIZE, &file_size);
    sandbox_detect_inherited();
    RunTicket ticket = {
        .first_pid = getpid(),
        .owner = geteuid(),
        .flags = RUN_HAS_COLLECTOR | (sandbox_is_inherited() ? RUN_BEGAN_SANDBOXED : 0U) |
                 (file_size.rlim_max < LEDGER_CHUNK_SIZE ? RUN_SHARES_NO_LEDGERS : 0U),
        .destination = run_destination(options->log, options->output)};
    if (getentropy(&ticket.name, sizeof ticket.name) != 0 ||
        getentropy(&ticket.secret, sizeof ticket.secret) != 0) {
        die("cannot make the run's secret: %m");
    }
    const char *program = basename(run->request.program[0]);
    run_copy_safe_name(ticket.first_program, program, strlen(program));
    if (getcwd(ticket.directory, sizeof ticket.directory) == NULL) {
        snprintf(ticket.directory, sizeof ticket.directory, "%s", run->archive.folder);
    }
    return ticket;
}

static void export_run(const Run *run, const char *library) {
    setenv("PUDDLE_OPTIONS", run_describe_options(run->arena, &run->request.options), true);
    char *text = must(arena_take(run->arena, RUN_TICKET_TEXT_LIMIT, 1));
    run_ticket_write(&run->ticket, text);
    setenv(RUN_VARIABLE, text, true);
    preload_add_library(run->arena, library, run->archive.folder);
}

static void prepare(Run *run) {
    Options *options = &run->request.options;
    const char *program = run->request.program[0];
    const char *library = preload_find_library(run->arena);
    Archive *archive = &run->archive;
    *archive = (Archive){
        .arena = run->arena,
        .options = options,
        .namer = &run->request.namer,
        .rules = {.arena = run->arena, .only = options->only[0] != '\0' ? options->only : NULL}};
    read_rules(options, &archive->rules);
    run->inspection = inspect_program(run->arena, program);
    if (run->inspection.start_error != 0) {
        fail_to_start(program, run->inspection.start_error);
    }
    if (run->inspection.obstacle != NULL) {
        say("%s cannot be measured: %s", program, run->inspection.obstacle);
    }
    int claim;
    archive->folder = run_folder_claim(run->arena, options->output, program, &claim);
    options_set(options, "output", archive->folder, die_of_complaint, NULL);
    archive_open(archive);
    run->ticket = make_ticket(run);
    run->collector = collector_start(&run->ticket, archive, claim);
    if (!run->inspection.rejects_preload) {
        export_run(run, library);
    }
}

static void announce_program(const Run *run) {
    const char *name = basename(run->request.program[0]);
    bool counts = options_count_program(&run->request.options, name);
    NamedEvent named = {.event = {.secret = run->ticket.secret,
                                  .time = run->started_at,
                                  .pid = (uint32_t)run->pid,
                                  .sender = (uint32_t)getpid(),
                                  .kind = EVENT_EXPECTED,
                                  .detail = counts ? 0 : EVENT_IS_LEFT_OUT}};
    named_event_fill(&named, name, run->inspection.stays_silent ? run->inspection.obstacle : "");
    wire_send(run->collector.connection, named.event, named.payload, named.event.size);
}

static Supervisor start(Run *run, Supervisor (*start_program)(char *const *argv)) {
    prepare(run);
    run->started_at = clock_since_1970();
    Supervisor supervisor = start_program(run->request.program);
    if (supervisor.start_error != 0) {
        fail_to_start(run->request.program[0], supervisor.start_error);
    }
    run->pid = supervisor.program;
    announce_program(run);
    return supervisor;
}

void run_to_end(Run *run) {
    Supervisor supervisor = start(run, supervisor_start);
    run->status = supervisor_wait(&supervisor);
}

void run_start_apart(Run *run) {
    start(run, supervisor_start_apart);
}
