// `puddle block`: what the gdb command of that name starts. It asks the debugger for memory with
// lines of "read ADDRESS SIZE" on standard output. Each reply on standard input is "+" and the
// bytes, or "-". The answer follows the last request.
#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/basics/messages.h"
#include "cli/commands/commands.h"
#include "cli/commands/flags.h"
#include "cli/launch/preload.h"
#include "cli/views/naming.h"
#include "debugger/lookup_text.h"
#include "options/values.h"
#include "os/pages.h"

typedef struct {
    Namer namer;
    uint64_t anchor;
    uint64_t address;
} Question;

static error_t parse_flag(int key, char *value, struct argp_state *state) {
    Question *question = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &question->namer;
        return 0;
    case ARGP_KEY_ARG:
        if (!value_parse_count(span_of(value),
                               state->arg_num == 0 ? &question->anchor : &question->address)) {
            argp_error(state, "'%s' is not a decimal number", value);
        }
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != 2) {
            argp_usage(state);
        }
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp *parser(void) {
    static const struct argp_child children[] = {{.argp = &SYMBOLS_FLAGS}, {0}};
    static const struct argp argp = {
        NULL, parse_flag, "ANCHOR ADDRESS",
        "Describe an address, for gdb. In gdb, load share/puddle/puddle-gdb.py and give the "
        "command `puddle block EXPRESSION`.",
        .children = children};
    return &argp;
}

static bool ask_debugger(uintptr_t address, void *copy, size_t size) {
    printf("read %" PRIuPTR " %zu\n", address, size);
    int reply = fflush(stdout) == 0 ? getchar() : EOF;
    if (reply != '-' && (reply != '+' || fread(copy, 1, size, stdin) != size)) {
        die("the debugger stopped answering");
    }
    return reply == '+';
}

// This command was compiled with the layout of its own library, and could misread any other's.
static void require_own_library(const Target *target, Arena *arena) {
    const char *path = preload_find_library(arena);
    ElfFile library;
    const void *id;
    ssize_t id_size = elf_file_open(&library, path) ? dwelf_elf_gnu_build_id(library.elf, &id) : 0;
    if (id_size <= 0) {
        die("cannot read the build id of %s", path);
    }
    char page[SMALLEST_PAGE_SIZE];
    if (memcmp(target->anchor.magic, ANCHOR_MAGIC, sizeof target->anchor.magic) != 0 ||
        !TARGET_FETCH(target, target->anchor.library, &page) ||
        memmem(page, sizeof page, id, (size_t)id_size) == NULL) {
        die("the program's Puddle is another build than %s; load the puddle-gdb.py that came with "
            "it",
            path);
    }
    elf_file_close(&library);
}

static int block_main(int argc, char **argv) {
    Arena arena = {};
    Question question = {.namer.arena = &arena};
    argp_parse(parser(), argc, argv, 0, NULL, &question);
    Target target = {.read = ask_debugger};
    if (!TARGET_FETCH(&target, question.anchor, &target.anchor)) {
        die("the debugger cannot read the library's memory");
    }
    require_own_library(&target, &arena);

    Snapshot snapshot;
    snapshot_init(&snapshot, &arena);
    must_be_whole(&arena);
    Pieces found = lookup_address(&target, question.address, &snapshot);
    bool *wanted = wanted_frames_new(&snapshot);
    for (uint32_t site = 1; site < snapshot.sites.count; site++) {
        wanted_frames_add_site(wanted, &snapshot, site);
    }
    namer_name(&question.namer, &snapshot, wanted);
    namer_close(&question.namer);

    Buffer text = {.arena = &arena};
    lookup_text(&text, &found, &snapshot, &(TextStyle){});
    for (size_t i = 0; i < snapshot.notes.count; i++) {
        buffer_append_text(&text, "  note: ");
        buffer_append_escaped(&text, snapshot_text(&snapshot, snapshot.notes.rows[i]));
        buffer_append_text(&text, "\n");
    }
    must_be_whole(&arena);
    return fputs(text.bytes, stdout) >= 0 ? EXIT_SUCCESS : STATUS_TROUBLE;
}

const Command BLOCK_COMMAND = {"block", NULL, parser, block_main};
