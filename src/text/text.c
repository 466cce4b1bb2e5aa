#include "text/text.h"

#include <inttypes.h>

#include "text/blocks.h"
#include "text/errors.h"
#include "text/heap.h"
#include "text/statistics.h"
#include "text/summary.h"
#include "text/verdict_text.h"

#define NOTE_LIMIT 20
#define NOTE_BYTES 1024
#define OPTIONS_BYTES 4096

static void put_title(Page *page) {
    const SnapshotProcess *process = &page->snapshot->process;
    page_ink(page, INK_BOLD);
    page_put(page, "== ");
    page_put_text(page, process->program);
    buffer_format(page->out, ", pid %" PRIu32 ", %s %" PRIu32 ": ", process->pid,
                  process->is_fork ? "forked from" : "parent", process->parent_pid);
    text_ending(page->out, page->snapshot);
    buffer_format(page->out, " after %s ==", figure_time(process->duration).text);
    page_ink(page, INK_PLAIN);
    page_put(page, "\ncommand: ");
    page_put_text(page, process->command);
    page_put(page, "\n");
}

static void put_options_and_verdict(Page *page) {
    const Snapshot *snapshot = page->snapshot;
    if (snapshot->process.options != 0) {
        page_put(page, "options: ");
        buffer_append_shortened(page->out, snapshot_text(snapshot, snapshot->process.options),
                                OPTIONS_BYTES);
        page_put(page, "\n");
    }
    page_put(page, "verdict: ");
    page_ink(page, verdict_ink(snapshot));
    text_verdict(page->out, snapshot);
    page_ink(page, INK_PLAIN);
    page_put(page, "\n");
}

// The last note is always shown, since that is where a damaged file's is added.
static void put_notes(Page *page) {
    const Snapshot *snapshot = page->snapshot;
    size_t count = snapshot->notes.count;
    for (size_t i = 0; i < count; i++) {
        if (i == NOTE_LIMIT && count > NOTE_LIMIT + 2) {
            buffer_format(page->out, "note: ... %zu more notes\n", count - 1 - i);
            i = count - 1;
        }
        page_ink(page, INK_DOUBTFUL);
        page_put(page, "note:");
        page_ink(page, INK_PLAIN);
        page_put(page, " ");
        buffer_append_shortened(page->out, snapshot_text(snapshot, snapshot->notes.rows[i]),
                                NOTE_BYTES);
        page_put(page, "\n");
    }
}

static void put_advice(Page *page, const SiteLists *chosen) {
    if (chosen->advice_count != 0) {
        page_table(page, "Advice");
    }
    for (size_t i = 0; i < chosen->advice_count; i++) {
        const SnapshotSite *site = &page->snapshot->sites.rows[chosen->advice[i].site];
        page_site_cell(page, site);
        buffer_format(page->out, " (site %016" PRIx64 ")\n    ", site->id);
        advice_append(page->out, page->snapshot, &chosen->advice[i]);
        page_put(page, "\n");
    }
}

static void put_findings(Page *page, const SiteLists *chosen) {
    const SnapshotProcess *process = &page->snapshot->process;
    bool is_whole = !page->style->findings_only;
    text_errors(page);
    if (page->style->group_by_mark && process->mode != MODE_FAST) {
        text_blocks_by_mark(page);
    }
    text_blocks_list(page, chosen, LIST_LOST);
    if (is_whole || chosen->lists[LIST_LOST].offered == 0) {
        text_blocks_list(page, chosen, LIST_INDIRECT);
    }
    text_blocks_list(page, chosen, LIST_GROWING);
    if (is_whole) {
        text_blocks_list(page, chosen, LIST_POSSIBLE);
    }
    text_blocks_list(page, chosen, LIST_UNSCANNED);
    if (is_whole || process->ending == ENDING_RUNNING) {
        text_blocks_list(page, chosen, LIST_HELD);
    }
    if (is_whole) {
        text_blocks_hidden(page);
    }
}

static void put_body(Page *page) {
    SiteLists chosen;
    site_lists_choose(&chosen, page->snapshot, page->out->arena, page->style->site_limit);
    put_findings(page, &chosen);
    if (page->style->findings_only) {
        page_put(page, "\n");
        return;
    }
    text_statistics(page, &chosen);
    text_heap(page);
    put_advice(page, &chosen);
    page_put(page, "\n");
    page_modules(page);
    text_summary_hash(page);
}

static void put_section(Page *page) {
    const TextStyle *style = page->style;
    bool is_measured = page->snapshot->process.unmeasured_reason == 0;
    if (!style->findings_only) {
        put_title(page);
    }
    if (!is_measured || !(style->brief || style->findings_only)) {
        put_options_and_verdict(page);
    }
    if (!style->brief) {
        text_crashes(page);
    }
    put_notes(page);
    if (is_measured && !style->brief) {
        put_body(page);
    }
    text_summary(page);
}

void text_section(Buffer *out, const Snapshot *snapshot, const TextStyle *style) {
    Page page = page_open(out, snapshot, style);
    put_section(&page);
}

// A dry run of the section itself, so that the two can never disagree.
void text_want_frames(const Snapshot *snapshot, const TextStyle *style, bool *wanted) {
    Buffer nowhere = {.arena = snapshot->arena, .is_cut = true};
    put_section(
        &(Page){.out = &nowhere, .snapshot = snapshot, .style = style, .wanted_frames = wanted});
}
