#include "text/text.h"

#include <inttypes.h>
#include <string.h>

#include "snapshot/advice.h"
#include "text/blocks.h"
#include "text/errors.h"
#include "text/heap.h"
#include "text/odd_calls.h"
#include "text/overruns.h"
#include "text/statistics.h"
#include "text/summary.h"
#include "text/verdict_text.h"

#define NOTE_LIMIT 20
#define NOTE_BYTES 1024
#define OPTIONS_BYTES 4096

// Past this, naming every frame is quicker than reading the stacks to see which are needed.
#define STACKS_PER_FRAME_WORTH_READING 1000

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

static void put_advice(Page *page, const Headlines *headlines) {
    Advice advice[ADVICE_LIMIT];
    size_t count = advice_find(headlines, advice);
    if (count != 0) {
        page_table(page, "Advice");
    }
    for (size_t i = 0; i < count; i++) {
        page_put(page, "  ");
        page_row_headline(
            page, headlines,
            &(RankingRow){.heaviest = advice[i].site, .site_count = advice[i].site_count});
        buffer_format(page->out, " (site %016" PRIx64,
                      page->snapshot->sites.rows[advice[i].site].id);
        if (advice[i].site_count > 1) {
            buffer_format(page->out, " and %s more", figure_count(advice[i].site_count - 1).text);
        }
        page_put(page, ")\n    ");
        advice_append(page->out, &advice[i]);
        page_put(page, "\n");
    }
}

// If not, only its mappings can be shown.
static bool is_measured(const Page *page) {
    return page->snapshot->process.unmeasured_reason == 0;
}

static void put_blocks(Page *page, SiteLists *chosen) {
    const SnapshotProcess *process = &page->snapshot->process;
    bool is_whole = !page->style->findings_only;
    if (page->style->group_by_mark && process->mode != MODE_FAST && is_measured(page)) {
        text_blocks_by_mark(page);
    }
    text_blocks_list(page, chosen, LIST_LOST);
    if (is_whole || chosen->lists[LIST_LOST].site_count == 0) {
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
    text_blocks_list(page, chosen, LIST_UNREFERENCED);
    if (is_whole || process->ending == ENDING_RUNNING || !is_measured(page)) {
        text_blocks_list(page, chosen, LIST_MAPPED);
    }
    if (is_whole && is_measured(page)) {
        text_blocks_hidden(page);
    }
}

// Which sites are shown depends on their headlines, so every site that could count needs its names.
static void want_ranked_sites(Page *page) {
    const Snapshot *snapshot = page->snapshot;
    bool shows_live = !page->style->findings_only || snapshot->process.scan != SCAN_COMPLETE ||
                      snapshot->process.ending == ENDING_RUNNING;
    if (shows_live &&
        snapshot->stacks.count > snapshot->frames.count * STACKS_PER_FRAME_WORTH_READING) {
        memset(page->wanted_frames, true, snapshot->frames.count);
        return;
    }
    for (size_t i = 1; i < snapshot->sites.count; i++) {
        const SnapshotSite *site = &snapshot->sites.rows[i];
        bool is_kept =
            (site->live.blocks != 0 && shows_live) || gain_of_site(snapshot, site).bytes != 0;
        if (is_kept || site->mappings.mapped.blocks != 0 ||
            measure_of_site(site, MEASURE_LOST) != 0 || site->leaks[LEAK_LOST].blocks != 0 ||
            ((!page->style->findings_only || snapshot->overruns.count != 0) &&
             site->allocations != 0)) {
            page_only_wants(page, site);
        }
        if (is_kept && !shows_live) {
            text_blocks_holders(page, site);
        }
    }
    for (size_t i = 1; shows_live && i < snapshot->holders.count; i++) {
        if (snapshot->holders.rows[i].root == ROOT_GLOBAL) {
            page->wanted_frames[snapshot->holders.rows[i].where] = true;
        }
    }
}

static void put_body(Page *page) {
    if (is_measured(page)) {
        text_errors(page);
        text_odd_calls(page);
    }
    if (page->wanted_frames != NULL) {
        want_ranked_sites(page);
        return;
    }
    SiteLists chosen;
    if (!site_lists_choose(&chosen, page->snapshot, page->out->arena, page->style->site_limit)) {
        page_put(page, "\nThere was not enough memory to list the sites.\n");
        return;
    }
    text_overruns(page, &chosen.headlines);
    put_blocks(page, &chosen);
    if (page->style->findings_only) {
        page_put(page, "\n");
        return;
    }
    if (!is_measured(page)) {
        page_put(page, "\n");
        page_modules(page);
        return;
    }
    text_statistics(page, &chosen);
    text_heap(page);
    put_advice(page, &chosen.headlines);
    page_put(page, "\n");
    page_modules(page);
    text_summary_hash(page);
}

static void put_section(Page *page) {
    const TextStyle *style = page->style;
    if (!style->findings_only) {
        put_title(page);
    }
    if (!is_measured(page) || !(style->brief || style->findings_only)) {
        put_options_and_verdict(page);
    }
    if (!style->brief) {
        text_crashes(page);
    }
    put_notes(page);
    if ((is_measured(page) || has_mappings(page->snapshot)) && !style->brief) {
        put_body(page);
    }
    text_summary(page);
}

void text_section(Buffer *out, const Snapshot *snapshot, const TextStyle *style) {
    Page page = page_open(out, snapshot, style);
    put_section(&page);
}

// A dry run of the section, which writes nothing.
void text_want_frames(const Snapshot *snapshot, const TextStyle *style, bool *wanted) {
    Buffer nowhere = {.arena = snapshot->arena, .is_cut = true};
    put_section(
        &(Page){.out = &nowhere, .snapshot = snapshot, .style = style, .wanted_frames = wanted});
}
