#include "cli/commands/flags.h"

#include <string.h>
#include <unistd.h>

#include "cli/basics/files.h"
#include "options/values.h"

#define MEASURES "live|lost|peak|calls|temporary|allocated|mapped"
#define COLOURS "auto|always|never"

enum { KEY_SYMBOLS = FIRST_LONG_KEY, KEY_MEASURE, KEY_BY_MARK, KEY_FULL_NAMES, KEY_COLOUR };

static error_t parse_symbols(int key, char *value, struct argp_state *state) {
    Namer *namer = state->input;
    if (key != KEY_SYMBOLS) {
        return ARGP_ERR_UNKNOWN;
    }
    if (!path_is_folder(value)) {
        argp_error(state, "--symbols takes a folder, and '%s' is none", value);
    }
    Search *search = &namer->search;
    if (search->folders == NULL) {
        search->folders = must(arena_take(namer->arena, (size_t)state->argc, sizeof(char *)));
    }
    search->folders[search->folder_count++] = value;
    return 0;
}

const struct argp SYMBOLS_FLAGS = {
    .options =
        (const struct argp_option[]){
            {"symbols", KEY_SYMBOLS, "DIR",
             .doc = "look here first for binaries and debug files: copies, a .build-id tree, or "
                    "another machine's root; may be repeated"},
            {0}},
    .parser = parse_symbols,
};

// The index of `value` among choices joined by '|', in any letter case.
static size_t choose(struct argp_state *state, const char *choices, const char *value, Span *word) {
    Span rest = span_of(choices);
    for (size_t index = 0; rest.size > 0; index++) {
        *word = span_take_until(&rest, '|');
        if (strlen(value) == word->size && strncasecmp(value, word->start, word->size) == 0) {
            return index;
        }
    }
    argp_error(state, "'%s' is not one of %s", value, choices);
    return 0;
}

static void refuse_unless(struct argp_state *state, const char *flag, const char *formats) {
    const Display *display = state->input;
    if (span_choose(span_of(display->format_name), formats, '|') < 0) {
        argp_error(state, "%s has no effect on the format %s; it is for %s", flag,
                   display->format_name, formats);
    }
}

// A script that passes a flag relies on it. --color is spared, since it only permits colour.
static void refuse_idle_flags(struct argp_state *state) {
    const Display *display = state->input;
    if (display->has_chosen_measure) {
        refuse_unless(state, "--measure",
                      display->is_diff ? "text|json|html|pprof|folded" : "html|pprof|folded");
    }
    if (display->style.group_by_mark) {
        refuse_unless(state, "--by-mark",
                      display->is_diff ? "html|pprof|folded" : "text|html|pprof|massif|folded");
    }
    if (display->style.site_limit != 0) {
        refuse_unless(state, "--limit", "text");
    }
    if (display->style.full_names) {
        refuse_unless(state, "--full-names", "text");
    }
}

static error_t parse_display(int key, char *value, struct argp_state *state) {
    Display *display = state->input;
    Span word;
    uint64_t count;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &display->namer;
        display->format_name = "text";
        display->measure = MEASURE_LIVE;
        return 0;
    case 'o':
        display->output = strcmp(value, "-") != 0 ? value : NULL;
        return 0;
    case 'n':
        if (!value_parse_count(span_of(value), &count) || count == 0 || count > UINT32_MAX) {
            argp_error(state, "--limit takes a number from 1 up, not '%s'", value);
        }
        display->style.site_limit = count;
        return 0;
    case KEY_MEASURE:
        choose(state, MEASURES, value, &word);
        display->has_chosen_measure = measure_parse(value, &display->measure);
        return 0;
    case KEY_BY_MARK:
        display->style.group_by_mark = true;
        return 0;
    case KEY_FULL_NAMES:
        display->style.full_names = true;
        return 0;
    case KEY_COLOUR:
        display->colour = (Colour)choose(state, COLOURS, value, &word);
        return 0;
    case ARGP_KEY_SUCCESS:
        refuse_idle_flags(state);
        display->style.colour = display->output == NULL ? colour_wanted(display->colour, stdout)
                                                        : display->colour == COLOUR_ALWAYS;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp DISPLAY_FLAGS = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "FILE", .doc = "write here, whole and private to its owner"},
            {"measure", KEY_MEASURE, MEASURES,
             .doc = "what diff ranks and gates by, folded counts and pprof shows first (default: "
                    "live), and what html opens on"},
            {"limit", 'n', "N", .doc = "entries in each list of the text"},
            {"by-mark", KEY_BY_MARK, .doc = "group sites by their [Class/method] marks"},
            {"full-names", KEY_FULL_NAMES,
             .doc = "in the text's stacks, write C++ and Rust names whole"},
            {"color", KEY_COLOUR, COLOURS,
             .doc = "auto colours a terminal, unless NO_COLOR is set"},
            {"colour", .flags = OPTION_ALIAS | OPTION_HIDDEN},
            {0}},
    .parser = parse_display,
    .children = (const struct argp_child[]){{.argp = &SYMBOLS_FLAGS}, {0}},
};

void display_set_format(Display *display, struct argp_state *state, const char *choices,
                        const char *name) {
    static const struct {
        const char *name;
        Format *format;
    } formats[] = {{"json", format_json},
                   {"html", format_html},
                   {"pprof", format_pprof},
                   {"massif", format_massif},
                   {"folded", format_folded},
                   {"sarif", format_sarif},
                   {"valgrind-xml", format_valgrind_xml}};
    Span word = {0};
    choose(state, choices, name, &word);
    display->format_name = path_format(display->namer.arena, "%.*s", SPAN_ARGUMENTS(word));
    display->format = NULL;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        display->format = span_is(word, formats[i].name) ? formats[i].format : display->format;
    }
}

bool display_write_format(Display *display, Snapshot *snapshot, Snapshot *before,
                          Snapshot *const *processes, size_t process_count) {
    FormatInput input = {.snapshot = snapshot,
                         .processes = (const Snapshot *const *)processes,
                         .process_count = process_count,
                         .before = before,
                         .measure = display->measure,
                         .has_chosen_measure = display->has_chosen_measure,
                         .group_by_mark = display->style.group_by_mark};
    const char *refusal = format_refusal(display->format, &input);
    if (refusal == NULL && display->format == format_pprof && display->output == NULL &&
        isatty(STDOUT_FILENO)) {
        refusal = "it is binary, and this is a terminal; use --output";
    }
    if (refusal != NULL) {
        say("cannot write %s: %s", display->format_name, refusal);
        return false;
    }
    namer_name(&display->namer, snapshot, NULL);
    if (before != NULL) {
        namer_name(&display->namer, before, NULL);
    }
    must_be_whole(snapshot->arena);
    progress_clear();
    Output output;
    return output_open(&output, display->output) &&
           output_close(&output, display->format(output.stream, &input));
}

uint64_t flag_size(struct argp_state *state, const char *value) {
    uint64_t bytes = 0;
    if (!value_parse_size(span_of(value), &bytes) || bytes > INT64_MAX) {
        argp_error(state, "'%s' is not a size such as 4096, 64K or 10M", value);
    }
    return bytes;
}

uint64_t flag_interval(struct argp_state *state, const char *value) {
    uint64_t nanoseconds = 0;
    if (!value_parse_interval(span_of(value), &nanoseconds) || nanoseconds == 0) {
        argp_error(state, "'%s' is not a time such as 500ms, 10s or 5m", value);
    }
    return nanoseconds;
}

void flag_suppressions(Suppressions *set, const char *path) {
    Contents contents; // the rules point into it, so it stays open
    if (!contents_open(&contents, set->arena, path)) {
        die("cannot read %s: %m", path);
    }
    if (!suppressions_parse(set, path, contents.bytes, contents.size, say_complaint, NULL)) {
        die("%s has rules that cannot be read", path);
    }
}

error_t take_operands(int key, char *value, struct argp_state *state, const char **operands,
                      unsigned count) {
    if (key == ARGP_KEY_ARG && state->arg_num < count) {
        operands[state->arg_num] = value;
    } else if (key == ARGP_KEY_ARG) {
        argp_error(state, "'%s' is one argument too many", value);
    } else if (key == ARGP_KEY_END && state->arg_num < count) {
        argp_usage(state);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}
