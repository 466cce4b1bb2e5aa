// Folded stacks, as flame graph tools read them: "outermost;middle;innermost;malloc COUNT".
#include <inttypes.h>

#include "cli/formats/formats.h"
#include "cli/formats/growth.h"
#include "cli/formats/labels.h"
#include "cli/formats/output.h"
#include "snapshot/vocabulary_names.h"

#define SEPARATOR ";"

static void append_frame(Buffer *line, const Snapshot *snapshot, const SnapshotFrame *frame) {
    for (size_t number = frame_function_count(frame); number-- > 0;) {
        label_function(line, snapshot, frame, number, SEPARATOR);
        buffer_append_text(line, SEPARATOR);
    }
}

static void append_stack(Buffer *line, const FormatInput *input, const SnapshotSite *site) {
    const Snapshot *snapshot = input->snapshot;
    if (input->group_by_mark) {
        label_mark(line, snapshot, site, SEPARATOR);
        buffer_append_text(line, SEPARATOR);
    }
    if (site->basis == BASIS_ESTIMATE) {
        buffer_append_text(line, LABEL_ESTIMATE SEPARATOR);
    }
    ShownStack stack = shown_stack(snapshot, site);
    if (stack.is_cut) {
        buffer_append_text(line, LABEL_CUT SEPARATOR);
    }
    for (size_t depth = stack.count; depth-- > 0;) {
        append_frame(line, snapshot, &snapshot->frames.rows[stack.frames[depth]]);
    }
    buffer_append_text(line, call_name(site->call));
}

bool format_folded(FILE *out, const FormatInput *input) {
    Output output;
    output_start(&output, out);
    Growth growth = {0};
    growth_match(&growth, &output.arena, input->before, input->snapshot);
    for (size_t i = 0; i < growth.count; i++) {
        const SiteGrowth *site = &growth.sites[i];
        int64_t weight = growth_of_measure(site, input->before, input->snapshot, input->measure);
        if (weight > 0) { // the format has no negative widths
            Buffer *line = output_scratch(&output);
            append_stack(line, input, &input->snapshot->sites.rows[site->after]);
            buffer_format(line, " %" PRId64 "\n", weight);
            output_write_scratch(&output);
        }
    }
    return output_finish(&output);
}
