#include "cli/commands/run_flags.h"

#include <string.h>

#include "cli/basics/files.h"
#include "cli/commands/flags.h"
#include "options/values.h"

static bool is_switch(const OptionInfo *option) {
    return strcmp(option->value_name, "on|off") == 0;
}

static void refuse(const char *message, void *state) {
    argp_error(state, "%s", message);
}

// A switch may stand alone for "on". Its value may also follow as a word, if a program follows
// that.
static const char *switch_value(struct argp_state *state) {
    bool is_on;
    const char *next = state->next + 1 < state->argc ? state->argv[state->next] : "";
    bool is_a_program =
        strcmp(next, "true") == 0 || strcmp(next, "false") == 0 || strcmp(next, "yes") == 0;
    if (value_parse_switch(span_of(next), &is_on) &&
        (!is_a_program || strncmp(state->argv[state->next + 1], "--", 2) == 0)) {
        return state->argv[state->next++];
    }
    return "on";
}

static error_t parse_flag(int key, char *value, struct argp_state *state) {
    RunRequest *request = state->input;
    const OptionInfo *option =
        key >= FIRST_LONG_KEY ? options_info((size_t)(key - FIRST_LONG_KEY)) : NULL;
    if (option != NULL) {
        options_set(&request->options, option->key, value != NULL ? value : switch_value(state),
                    refuse, state);
        return 0;
    }
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->namer;
        return 0;
    case 'o':
        options_set(&request->options, "output", value, refuse, state);
        return 0;
    case 'q':
        request->is_quiet = true;
        return 0;
    case ARGP_KEY_ARG:
        request->program = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        options_agree(&request->options, refuse, state);
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_usage(state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

// Returns the next free row. The key's own spelling, with underscores, works too.
static struct argp_option *add_flag(struct argp_option *row, Arena *arena, size_t index) {
    const OptionInfo *option = options_info(index);
    char *name = path_format(arena, "%s", option->key);
    for (char *at = name; (at = strchr(at, '_')) != NULL;) {
        *at = '-';
    }
    *row++ = (struct argp_option){
        .name = name,
        .key = strcmp(name, "output") == 0 ? 'o' : FIRST_LONG_KEY + (int)index,
        .arg = option->value_name,
        .flags = is_switch(option) ? OPTION_ARG_OPTIONAL : 0,
        .doc = option->default_value[0] == '\0'
                   ? option->help
                   : path_format(arena, "%s (default: %s)", option->help, option->default_value)};
    if (strcmp(name, option->key) != 0) {
        *row++ = (struct argp_option){.name = option->key, .flags = OPTION_ALIAS | OPTION_HIDDEN};
    }
    return row;
}

// `first` is a flag to put before those of the options, or NULL.
static struct argp make_parser(const struct argp_option *first, const char *left_out) {
    static Arena arena;
    static const struct argp_child children[] = {{.argp = &SYMBOLS_FLAGS}, {0}};
    size_t count = 0;
    while (options_info(count) != NULL) {
        count++;
    }
    struct argp_option *row = must(arena_take(&arena, 2 * count + 2, sizeof *row));
    struct argp parser = {row, parse_flag, .children = children};
    if (first != NULL) {
        *row++ = *first;
    }
    for (size_t i = 0; i < count; i++) {
        if (!options_list_matches(left_out, options_info(i)->key)) {
            row = add_flag(row, &arena, i);
        }
    }
    return parser;
}

const struct argp *run_flags_parser(void) {
    static struct argp parser;
    parser =
        make_parser(&(struct argp_option){"quiet", 'q', .doc = "leave out the closing screen"}, "");
    parser.args_doc = "[--] PROGRAM [ARGUMENT...]";
    parser.doc =
        "Run a program and all that it starts under Puddle, and end with their findings on "
        "standard error. Records and the log go to a new temporary folder, or to --output. Flags "
        "apply on top of PUDDLE_OPTIONS.";
    return &parser;
}

struct argp run_flags_without(const char *keys) {
    return make_parser(NULL, keys);
}

char *run_describe_options(Arena *arena, const Options *options) {
    size_t size = 2 * sizeof *options; // quoting at most doubles a text
    char *text = must(arena_take(arena, size, 1));
    options_describe(options, text, size);
    return text;
}
