// `puddle names`: what the library starts to name the frames of its log. A snapshot of modules and
// frames comes in on standard input, and goes out with symbols. Programs wait for it as they exit.
#include <stdlib.h>

#include "cli/basics/messages.h"
#include "cli/commands/commands.h"
#include "cli/names/namer.h"
#include "cli/records/recording.h"

static const struct argp *parser(void) {
    static const struct argp argp = {.doc = "Name the frames of a snapshot, for the library."};
    return &argp;
}

static int names_main(int argc, char **argv) {
    argp_parse(parser(), argc, argv, 0, NULL, NULL);
    Arena arena = {0};
    Recording recording = {.arena = &arena};
    if (!recording_read(&recording, "-") || !recording_is_whole(&recording)) {
        return STATUS_TROUBLE;
    }
    Namer namer = {.arena = &arena, .search = {.is_quick = true}};
    namer_name(&namer, recording.processes[0], NULL);
    bool is_saved = recording_save(recording.processes[0], NULL);
    namer_close(&namer);
    return is_saved ? EXIT_SUCCESS : STATUS_TROUBLE;
}

const Command NAMES_COMMAND = {"names", NULL, parser, names_main};
