// `puddle diff`: ranks sites by growth between two snapshots or runs.
#include <stdlib.h>

#include "cli/commands/commands.h"
#include "cli/commands/flags.h"
#include "cli/records/builds.h"
#include "cli/records/recording.h"
#include "cli/views/growth_text.h"

#define FORMATS "text|json|html|pprof|folded"
#define NO_THRESHOLD INT64_MAX

enum { KEY_THRESHOLD = FIRST_LONG_KEY, KEY_SITE_THRESHOLD, KEY_BY_NAME };

typedef struct {
    Display display;
    const char *paths[2];
    int64_t threshold;
    int64_t site_threshold;
    bool by_name;
    bool is_damaged;
} Diff;

static error_t parse_flag(int key, char *value, struct argp_state *state) {
    Diff *diff = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &diff->display;
        diff->display.is_diff = true;
        return 0;
    case 'f':
        display_set_format(&diff->display, state, FORMATS, value);
        return 0;
    case KEY_THRESHOLD:
        diff->threshold = (int64_t)flag_size(state, value);
        return 0;
    case KEY_SITE_THRESHOLD:
        diff->site_threshold = (int64_t)flag_size(state, value);
        return 0;
    case KEY_BY_NAME:
        diff->by_name = true;
        return 0;
    default:
        return take_operands(key, value, state, diff->paths, COUNT_OF(diff->paths));
    }
}

static const struct argp *parser(void) {
    static const struct argp_option flags[] = {
        {"format", 'f', FORMATS, .doc = "how to show it (default: text)"},
        {"threshold", KEY_THRESHOLD, "N",
         .doc = "exit with 1 if the measure grew by more than this in all"},
        {"site-threshold", KEY_SITE_THRESHOLD, "N",
         .doc = "exit with 1 if any one site grew by more than this"},
        {"by-name", KEY_BY_NAME,
         .doc = "match sites by their functions' names, as is done for two builds of a program"},
        {0}};
    static const struct argp_child children[] = {{.argp = &DISPLAY_FLAGS}, {0}};
    static const struct argp argp = {flags, parse_flag, "BEFORE AFTER",
                                     "Rank sites by how much their live bytes, or another "
                                     "--measure, grew between two snapshots, or two runs.",
                                     .children = children};
    return &argp;
}

static Snapshot *read_side(Diff *diff, const char *path) {
    output_must_spare(diff->display.output, path);
    Recording recording = {.arena = diff->display.namer.arena};
    if (!recording_read(&recording, path)) {
        exit(STATUS_TROUBLE);
    }
    diff->is_damaged |= !recording_is_whole(&recording);
    Snapshot *whole = recording_merge(&recording);
    const char *lack = measure_missing_reason(whole, diff->display.measure);
    if (lack != NULL) {
        die("%s has no sites to compare by %s: %s", path, measure_name(diff->display.measure),
            lack);
    }
    return whole;
}

static Snapshot *identify_by_names(Diff *diff, Snapshot *side) {
    namer_name(&diff->display.namer, side, NULL);
    return builds_identify_by_names(side);
}

static bool write_text(Display *display, Snapshot *before, Snapshot *after, const Growth *growth) {
    Buffer text = {.arena = after->arena};
    growth_text_append(&text, &display->namer, before, after, growth, &display->style);
    must_be_whole(after->arena);
    return output_save(display->output, text.bytes, text.size);
}

static bool is_over(const char *what, Measure measure, int64_t growth, int64_t threshold) {
    if (growth > threshold) {
        say("%s grew by %s%s %s, which is over the threshold of %s", measure_name(measure),
            figure_count((uint64_t)growth).text, measure_is_bytes(measure) ? " bytes" : "", what,
            figure_count((uint64_t)threshold).text);
    }
    return growth > threshold;
}

static int diff_main(int argc, char **argv) {
    Arena arena = {0};
    Diff diff = {
        .display.namer.arena = &arena, .threshold = NO_THRESHOLD, .site_threshold = NO_THRESHOLD};
    argp_parse(parser(), argc, argv, 0, NULL, &diff);
    Snapshot *before = read_side(&diff, diff.paths[0]);
    Snapshot *after = read_side(&diff, diff.paths[1]);
    const char *rebuilt = builds_find_rebuilt(before, after);
    if (rebuilt != NULL || diff.by_name) {
        before = identify_by_names(&diff, before);
        after = identify_by_names(&diff, after);
    }
    if (rebuilt != NULL) {
        snapshot_note(
            after,
            "%s may be another build, so sites are matched by their functions' names, and "
            "their ids hold only here.",
            rebuilt);
    }
    Measure measure = diff.display.measure;
    Growth growth = {0};
    growth_compare(&growth, &arena, before, after, measure);
    must_be_whole(&arena);
    bool is_written = diff.display.format != NULL
                          ? display_write_format(&diff.display, after, before, NULL, 0)
                          : write_text(&diff.display, before, after, &growth);
    namer_close(&diff.display.namer);
    if (!is_written || diff.is_damaged) {
        return STATUS_TROUBLE;
    }
    int64_t in_all = growth_of_total(before, after, measure);
    int64_t at_most = growth.count > 0 ? growth.sites[0].change : 0;
    return is_over("in all", measure, in_all, diff.threshold) ||
                   is_over("at one site", measure, at_most, diff.site_threshold)
               ? STATUS_OVER_THRESHOLD
               : EXIT_SUCCESS;
}

const Command DIFF_COMMAND = {"diff", "rank sites by growth between two snapshots or runs", parser,
                              diff_main};
