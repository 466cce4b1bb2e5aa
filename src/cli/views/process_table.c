#include "cli/views/process_table.h"

#include "base/numbers.h"
#include "base/sort.h"
#include "cli/basics/messages.h"
#include "cli/formats/process_labels.h"
#include "snapshot/figures.h"
#include "text/text.h"

typedef enum { CONCERN_NONE, CONCERN_UNSURE, CONCERN_FINDINGS, CONCERN_KINDS } Concern;

static Concern concern_of(const Snapshot *snapshot) {
    Outcome outcome = verdict_of(snapshot).outcome;
    return outcome >= OUTCOME_CRASHED ? CONCERN_FINDINGS
           : outcome == OUTCOME_CLEAN ? CONCERN_NONE
                                      : CONCERN_UNSURE;
}

// Processes that still run come before all but the first: the user may have to end them. What a
// process did before an exec matters least.
static uint64_t importance(const Snapshot *snapshot, uint32_t first_pid) {
    Ending ending = snapshot->process.ending;
    bool is_first = snapshot->process.pid == first_pid && ending != ENDING_EXEC;
    if (is_first || ending == ENDING_RUNNING || ending == ENDING_UNFINISHED) {
        return 2 * CONCERN_KINDS + is_first;
    }
    return 2 * concern_of(snapshot) + (ending != ENDING_EXEC);
}

static void append_process(Buffer *out, const Snapshot *snapshot, const char *label) {
    buffer_format(out, "  %7u  ", snapshot->process.pid);
    buffer_append_text(out, label);
    buffer_append_text(out, snapshot->process.is_fork ? " (fork): " : ": ");
    text_verdict(out, snapshot);
    buffer_append_text(out, "; ");
    text_ending(out, snapshot);
    buffer_append_text(out, "\n");
}

static void append_rest(Buffer *out, const size_t counts[CONCERN_KINDS], size_t total) {
    static const char *const words[] = {"clean", "not fully checked", "crashed or with findings"};
    buffer_format(out, "  ... and %s more", figure_count(total).text);
    const char *separator = ": ";
    for (size_t concern = CONCERN_KINDS; concern-- > 0;) {
        if (counts[concern] != 0) {
            buffer_format(out, "%s%s %s", separator, figure_count(counts[concern]).text,
                          words[concern]);
            separator = ", ";
        }
    }
    buffer_append_text(out, "\n");
}

void process_table_append(Buffer *out, const Recording *recording, size_t limit) {
    size_t count = recording->count;
    size_t shown = count <= limit ? count : MAX(limit, 2) - 1;
    Ranked *order = must(arena_take(out->arena, count, sizeof *order));
    for (size_t i = 0; i < count; i++) {
        order[i] =
            (Ranked){importance(recording->processes[i], recording->processes[0]->process.pid), i};
    }
    sort_descending(order, count);
    size_t rest[CONCERN_KINDS] = {0};
    for (size_t i = 0; i < count; i++) {
        rest[concern_of(recording->processes[order[i].value])] += i >= shown;
        order[i].key = order[i].value;
    }
    sort_ascending(order, shown);
    const char **labels = (const char **)must(
        (void *)process_labels(out->arena, (const Snapshot *const *)recording->processes, count));
    for (size_t i = 0; i < shown; i++) {
        append_process(out, recording->processes[order[i].value], labels[order[i].value]);
    }
    if (shown < count) {
        append_rest(out, rest, count - shown);
    }
}
