// `puddle snapshot`: saves the state of a process that keeps running.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/flags.h"
#include "cli/commands/live_names.h"
#include "cli/records/live.h"
#include "cli/records/recording.h"

#define FORMATS "snapshot|json|html|pprof|massif|folded"

enum { KEY_SCAN = FIRST_LONG_KEY, KEY_TIMEOUT, KEY_ALONE };

typedef struct {
    Display display;
    const char *pid;
    const char *output;
    AskFlags flags;
    uint64_t patience;
} Request;

static error_t parse_flag(int key, char *value, struct argp_state *state) {
    Request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->display.namer;
        request->display.measure = MEASURE_LIVE;
        return 0;
    case 'f':
        display_set_format(&request->display, state, FORMATS, value);
        return 0;
    case 'o':
        request->output = value;
        request->display.output = strcmp(value, "-") != 0 ? value : NULL;
        return 0;
    case KEY_SCAN:
        request->flags |= ASK_SCAN;
        return 0;
    case KEY_ALONE:
        request->flags |= ASK_ONE_PROCESS;
        return 0;
    case KEY_TIMEOUT:
        request->patience = flag_interval(state, value);
        return 0;
    default:
        return take_operands(key, value, state, &request->pid, 1);
    }
}

static const struct argp *parser(void) {
    static const struct argp_option flags[] = {
        {"output", 'o', "FILE",
         .doc = "write here (default: puddle.PROGRAM.PID.NNNN.snapshot, which is then printed; "
                "standard output for the other formats)"},
        {"format", 'f', FORMATS, .doc = "what to write (default: snapshot)"},
        {"scan", KEY_SCAN,
         .doc = "add a leak scan, who holds what, and a wall check; this pauses each process"},
        {"alone", KEY_ALONE, .doc = "leave out the process's descendants"},
        {"timeout", KEY_TIMEOUT, "TIME", .doc = "how long to wait for an answer (default: 30s)"},
        {0}};
    static const struct argp_child children[] = {{.argp = &SYMBOLS_FLAGS}, {0}};
    static const struct argp argp = {
        flags, parse_flag, "PID",
        .doc = "Save a snapshot of a process that has Puddle loaded, and of its descendants.",
        .children = children};
    return &argp;
}

static const char *unused_name(Arena *arena, const Snapshot *snapshot) {
    const char *given = snapshot_text(snapshot, snapshot->process.program);
    char program[PROGRAM_NAME_LIMIT];
    run_copy_safe_name(program, given, strlen(given));
    for (unsigned number = 1;; number++) {
        const char *name = path_format(arena, "puddle.%s.%u.%04u.snapshot", program,
                                       snapshot->process.pid, number);
        if (access(name, F_OK) != 0) {
            return name;
        }
    }
}

static int snapshot_main(int argc, char **argv) {
    Arena arena = {0};
    Request request = {.display.namer.arena = &arena, .patience = LIVE_PATIENCE};
    argp_parse(parser(), argc, argv, 0, NULL, &request);
    Display *display = &request.display;
    LiveTree tree = live_choose(request.pid);
    Snapshot *snapshot = live_look(&arena, &tree, request.flags, request.patience);
    namer_follow_process(&display->namer, tree.pid);
    if (display->format != NULL) {
        return display_write_format(display, snapshot, NULL, NULL, 0) ? EXIT_SUCCESS
                                                                      : STATUS_TROUBLE;
    }
    if (display->namer.search.folder_count != 0) { // they cannot be found later
        namer_name(&display->namer, snapshot, NULL);
    }
    const char *path = request.output != NULL ? request.output : unused_name(&arena, snapshot);
    if (!recording_save(snapshot, path)) {
        return STATUS_TROUBLE;
    }
    if (request.output == NULL) {
        puts(path);
    }
    return EXIT_SUCCESS;
}

const Command SNAPSHOT_COMMAND = {"snapshot", "save the state of a process that keeps running",
                                  parser, snapshot_main};
