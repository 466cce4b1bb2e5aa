#include "cli/views/growth_text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "cli/views/naming.h"
#include "text/page.h"

#define FEWEST_GROWN 3
#define USUAL_GROWN_LIMIT 10
#define USUAL_SHRUNK_LIMIT 5

typedef struct {
    Page before;
    Page after;
    const Growth *growth;
    size_t grown;  // the first sites of `growth`
    size_t shrunk; // its last
} Comparison;

Figure figure_change(int64_t change, Figure (*show)(uint64_t)) {
    Figure figure;
    uint64_t size = change < 0 ? -(uint64_t)change : (uint64_t)change;
    snprintf(figure.text, sizeof figure.text, "%s%.60s",
             change == 0 ? "" : (change < 0 ? "-" : "+"), show(size).text);
    return figure;
}

static int64_t direction(const SiteGrowth *site) {
    return site->bytes != 0 ? site->bytes : site->blocks;
}

static void put_side(Page *page, const char *title) {
    const SnapshotProcess *process = &page->snapshot->process;
    page_put(page, title);
    page_put_text(page, process->program);
    buffer_format(page->out, ", pid %" PRIu32 ", at %s: %s live\n", process->pid,
                  figure_time(process->duration).text, figure_amount(process->live).text);
    for (size_t i = 0; i < page->snapshot->notes.count; i++) {
        page_put(page, "  note: ");
        page_put_text(page, page->snapshot->notes.rows[i]);
        page_put(page, "\n");
    }
}

static void put_change(Page *page, int64_t bytes, int64_t blocks) {
    buffer_format(page->out, "%s in %s block%s", figure_change(bytes, figure_bytes).text,
                  figure_change(blocks, figure_count).text, blocks == 1 || blocks == -1 ? "" : "s");
}

static void put_entry(Comparison *comparison, const SiteGrowth *change, bool with_stack) {
    Page *page = change->after != 0 ? &comparison->after : &comparison->before;
    const SnapshotSite *was = &comparison->before.snapshot->sites.rows[change->before];
    const SnapshotSite *is = &comparison->after.snapshot->sites.rows[change->after];
    const SnapshotSite *site = change->after != 0 ? is : was;
    page_put(page, with_stack ? "\n  " : "  ");
    page_ink(page, INK_BOLD);
    put_change(page, change->bytes, change->blocks);
    page_put(page, " from ");
    page_headline(page, site);
    page_ink(page, INK_PLAIN);
    page_put(page, "\n");
    if (!with_stack) {
        return;
    }
    buffer_format(page->out, "  was %s, is %s\n", figure_amount(was->live).text,
                  figure_amount(is->live).text);
    if (comparison->after.snapshot->process.scan != SCAN_NONE &&
        measure_of_site(is, MEASURE_LOST) != 0) {
        buffer_format(page->out, "  of which no pointer is left to %s\n",
                      figure_bytes(measure_of_site(is, MEASURE_LOST)).text);
    }
    page_site(page, "allocated", site, false);
    text_holders(page->out, page->snapshot, site, page->style);
}

// The site of a given rank among those that grew most, or shrank most.
static const SiteGrowth *ranked(const Comparison *comparison, bool grew, size_t rank) {
    const Growth *growth = comparison->growth;
    return &growth->sites[grew ? rank : growth->count - 1 - rank];
}

// Past the first few, a site that grew by under 1% of what the first did is not worth its stack.
static size_t usual_grown_count(const Comparison *comparison) {
    const SiteGrowth *sites = comparison->growth->sites;
    size_t count = MIN(comparison->grown, USUAL_GROWN_LIMIT);
    while (count > FEWEST_GROWN && sites[count - 1].bytes < sites[0].bytes / 100) {
        count--;
    }
    return count;
}

static size_t shown_count(const Comparison *comparison, bool grew) {
    size_t usual = grew ? usual_grown_count(comparison) : USUAL_SHRUNK_LIMIT;
    return MIN(grew ? comparison->grown : comparison->shrunk,
               page_limit(&comparison->after, usual));
}

static void put_list(Comparison *comparison, bool grew) {
    Page *page = &comparison->after;
    size_t count = grew ? comparison->grown : comparison->shrunk;
    size_t shown = shown_count(comparison, grew);
    if (count != 0) {
        page_heading(page, grew ? INK_DOUBTFUL : INK_BOLD, grew ? "Grew" : "Shrank",
                     figure_counted(count, "site").text);
    }
    SiteGrowth rest = {0};
    for (size_t rank = 0; rank < count; rank++) {
        const SiteGrowth *change = ranked(comparison, grew, rank);
        if (rank < shown) {
            put_entry(comparison, change, grew);
        } else {
            rest.bytes += change->bytes;
            rest.blocks += change->blocks;
        }
    }
    if (shown < count) {
        page_put(page, grew ? "\n  ... and " : "  ... and ");
        put_change(page, rest.bytes, rest.blocks);
        buffer_format(page->out, " from %s\n", figure_counted(count - shown, "more site").text);
    }
}

static void name_shown(const Comparison *comparison, Namer *namer, Snapshot *before,
                       Snapshot *after) {
    bool *wanted_before = wanted_frames_new(before);
    bool *wanted_after = wanted_frames_new(after);
    for (int grew = 0; grew <= 1; grew++) {
        for (size_t rank = 0; rank < shown_count(comparison, grew); rank++) {
            const SiteGrowth *change = ranked(comparison, grew, rank);
            wanted_frames_add_site(wanted_after, after, change->after);
            wanted_frames_add_site(wanted_before, before, change->after ? 0 : change->before);
        }
    }
    namer_name(namer, before, wanted_before);
    namer_name(namer, after, wanted_after);
}

void growth_text_append(Buffer *out, Namer *namer, Snapshot *before, Snapshot *after,
                        const Growth *growth, const TextStyle *style) {
    Comparison comparison = {page_open(out, before, style), page_open(out, after, style),
                             .growth = growth};
    for (size_t i = 0; i < growth->count; i++) {
        comparison.grown += direction(&growth->sites[i]) > 0;
        comparison.shrunk += direction(&growth->sites[i]) < 0;
    }
    name_shown(&comparison, namer, before, after);
    int64_t bytes = (int64_t)(after->process.live.bytes - before->process.live.bytes);
    int64_t blocks = (int64_t)(after->process.live.blocks - before->process.live.blocks);
    put_side(&comparison.before, "before: ");
    put_side(&comparison.after, "after:  ");
    buffer_append_text(out, "change: ");
    put_change(&comparison.after, bytes, blocks);
    buffer_append_text(out, "\n");
    put_list(&comparison, true);
    put_list(&comparison, false);
    buffer_append_text(out, "\n");
    page_modules(&comparison.after);
    buffer_format(out, "growth: bytes=%" PRId64 " blocks=%" PRId64 " grew=%zu shrank=%zu\n", bytes,
                  blocks, comparison.grown, comparison.shrunk);
}
