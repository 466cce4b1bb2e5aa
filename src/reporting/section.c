#include "reporting/section.h"

#include "core/block.h"
#include "options/active.h"
#include "reporting/log_file.h"
#include "reporting/naming.h"
#include "reporting/run.h"
#include "text/text.h"

// Starting the command takes tens of milliseconds, which a clean run this small is spared.
#define ALLOCATIONS_WORTH_NAMING 10000

bool section_is_brief(const Snapshot *snapshot) {
    const SnapshotProcess *process = &snapshot->process;
    return (process->is_descendant || process->ending == ENDING_EXEC) &&
           verdict_of(snapshot).outcome < OUTCOME_CRASHED;
}

// Under `puddle run` the command names the frames of the whole tree once.
static Naming choose_naming(const Snapshot *snapshot) {
    bool is_worth_it = active_options.names == NAMES_ALWAYS ||
                       (active_options.output[0] == '\0' &&
                        (verdict_of(snapshot).outcome >= OUTCOME_CRASHED ||
                         (snapshot->process.allocations >= ALLOCATIONS_WORTH_NAMING &&
                          is_checking() && naming_program_has_symbols(snapshot))));
    return is_worth_it ? NAME_IN_FULL : NAME_FROM_SYMBOLS;
}

static void name_frames(Survey *survey, const TextStyle *style) {
    Snapshot *snapshot = &survey->snapshot;
    bool *wanted = arena_take(snapshot->arena, snapshot->frames.count, sizeof *wanted);
    if (wanted == NULL) {
        return;
    }
    text_want_frames(snapshot, style, wanted);
    for (size_t i = survey->logged_errors; i < snapshot->errors.count; i++) {
        naming_want_error(snapshot, &snapshot->errors.rows[i], wanted);
    }
    naming_apply(snapshot, wanted, choose_naming(snapshot));
}

void section_write(Survey *survey) {
    const Snapshot *snapshot = &survey->snapshot;
    TextStyle style = {.brief = section_is_brief(snapshot), .errors_logged = true};
    if (!style.brief) {
        name_frames(survey, &style);
    }
    Buffer text = {.arena = snapshot->arena};
    for (size_t i = survey->logged_errors; i < snapshot->errors.count; i++) {
        if (!snapshot->errors.rows[i].is_hidden) {
            text_error(&text, snapshot, &snapshot->errors.rows[i], &style);
        }
    }
    text_section(&text, snapshot, &style);
    log_write(text.bytes, text.size);
}

void section_tell_terminal(const Snapshot *snapshot, size_t others, Arena *arena) {
    const char *location = log_location();
    if (!log_has_terminal() || (snapshot == NULL && others == 0)) {
        return;
    }
    Buffer line = {.arena = arena};
    buffer_format(&line, "puddle: %s: ", run.program);
    if (snapshot != NULL) {
        text_verdict(&line, snapshot);
    } else {
        buffer_append_text(&line, "left out by the options");
    }
    if (others != 0) {
        buffer_format(&line, "; findings in %zu other process%s", others, others == 1 ? "" : "es");
    }
    buffer_append_text(&line, location != NULL ? ". Log: " : ". The log could not be written");
    buffer_append_escaped(&line, location != NULL ? location : "");
    buffer_append_text(&line, "\n");
    log_write_terminal(line.bytes, line.size);
}
