// `puddle names`: what the library starts to name the frames of its log. A snapshot of modules and
// frames comes in on standard input, and goes out with symbols. Programs wait for it as they exit.
#include <stdlib.h>

#include "cli/basics/messages.h"
#include "cli/commands/commands.h"
#include "cli/commands/flags.h"
#include "cli/names/namer.h"
#include "cli/records/recording.h"

enum { KEY_THOROUGH = FIRST_LONG_KEY };

static error_t parse_flag(int key, [[maybe_unused]] char *value, struct argp_state *state) {
    Search *search = state->input;
    if (key != KEY_THOROUGH) {
        return ARGP_ERR_UNKNOWN;
    }
    search->is_quick = false;
    return 0;
}

static const struct argp *parser(void) {
    static const struct argp_option flags[] = {
        {"thorough", KEY_THOROUGH, .doc = "read the system's compressed debug files too"}, {0}};
    static const struct argp argp = {flags, parse_flag,
                                     .doc = "Name the frames of a snapshot, for the library."};
    return &argp;
}

static int names_main(int argc, char **argv) {
    Arena arena = {0};
    Namer namer = {.arena = &arena, .search = {.is_quick = true}};
    argp_parse(parser(), argc, argv, 0, NULL, &namer.search);
    Recording recording = {.arena = &arena};
    if (!recording_read(&recording, "-") || !recording_is_whole(&recording)) {
        return STATUS_TROUBLE;
    }
    namer_name(&namer, recording.processes[0], NULL);
    bool is_saved = recording_save(recording.processes[0], NULL);
    namer_close(&namer);
    return is_saved ? EXIT_SUCCESS : STATUS_TROUBLE;
}

const Command NAMES_COMMAND = {"names", NULL, parser, names_main};
