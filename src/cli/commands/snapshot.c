// `puddle snapshot`: saves the state of a process that keeps running.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/commands/commands.h"
#include "cli/commands/flags.h"
#include "cli/records/live.h"
#include "cli/records/recording.h"

#define USUAL_PATIENCE (30 * SECOND)

enum { KEY_SCAN = FIRST_LONG_KEY, KEY_TIMEOUT, KEY_ALONE };

typedef struct {
    const char *pid;
    const char *output;
    AskFlags flags;
    uint64_t patience;
} Request;

static error_t parse_flag(int key, char *value, struct argp_state *state) {
    Request *request = state->input;
    switch (key) {
    case 'o':
        request->output = value;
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
         .doc = "write here (default: puddle.PROGRAM.PID.NNNN.snapshot, which is then printed)"},
        {"scan", KEY_SCAN,
         .doc = "add a leak scan, who holds what, and a wall check; this pauses each process"},
        {"alone", KEY_ALONE, .doc = "leave out the process's descendants"},
        {"timeout", KEY_TIMEOUT, "TIME", .doc = "how long to wait for the scan (default: 30s)"},
        {0}};
    static const struct argp argp = {
        flags, parse_flag, "PID",
        .doc = "Save a snapshot of a process that runs under puddle run, and of its descendants. "
               "Without --scan they do not notice."};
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
    Request request = {.patience = USUAL_PATIENCE};
    argp_parse(parser(), argc, argv, 0, NULL, &request);
    Arena arena = {0};
    LiveTree tree = live_choose(request.pid);
    Snapshot *snapshot = live_look(&arena, &tree, request.flags, request.patience);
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
