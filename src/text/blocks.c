#include "text/blocks.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "snapshot/marks.h"

#define CHAIN_LIMIT 8
#define MINOR_BYTES (64 * KIB)
#define USUAL_ROW_LIMIT 40

static void put_global(Page *page, uint32_t frame) {
    const SnapshotFrame *row = &page->snapshot->frames.rows[frame];
    if (row->symbol_count == 0) {
        page_put(page, "a global ");
    } else {
        const SnapshotSymbol *variable = &page->snapshot->symbols.rows[row->first_symbol];
        page_put(page, "the global ");
        page_put_text(page, variable->name);
        if (variable->line != 0) {
            buffer_format(page->out, "+%" PRIu32, variable->line);
        }
        page_put(page, " ");
    }
    page_address(page, frame);
}

static void put_root(Page *page, const SnapshotHolder *root) {
    page_put(page, "  held by ");
    switch (root->root) {
    case ROOT_GLOBAL:
        put_global(page, root->where);
        break;
    case ROOT_THREAD:
        buffer_format(page->out, "the stack, registers or variables of thread %" PRIu32,
                      root->where);
        break;
    case ROOT_MAPPING:
        page_put(page, "memory that the program mapped itself");
        break;
    case ROOT_RUNTIME:
        page_put(page, "the loader, or a block that the program asked to ignore");
        break;
    default:
        page_put(page, "an unknown root");
    }
    page_put(page, "\n");
}

// A long chain keeps the links that are nearest to the site.
static void put_holders(Page *page, const SnapshotSite *site) {
    const SnapshotHolder *holders = page->snapshot->holders.rows;
    if (site->holder == 0) {
        return;
    }
    uint32_t links[CHAIN_LIMIT];
    size_t length = 0;
    uint32_t link = site->holder;
    for (; holders[link].parent != 0; link = holders[link].parent, length++) {
        if (length < CHAIN_LIMIT) {
            links[length] = link;
        }
    }
    put_root(page, &holders[link]);
    if (length > CHAIN_LIMIT) {
        buffer_format(page->out, "    -> ... %s\n",
                      figure_counted(length - CHAIN_LIMIT, "more link").text);
    }
    for (size_t i = MIN(length, CHAIN_LIMIT); i-- > 0;) {
        const SnapshotHolder *holder = &holders[links[i]];
        buffer_format(page->out, "    -> %s from ", figure_amount(holder->held).text);
        if (i == 0) {
            page_put(page, "this site");
        } else {
            page_headline(page, &page->snapshot->sites.rows[holder->site]);
        }
        page_put(page, "\n");
    }
}

void text_holders(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site,
                  const TextStyle *style) {
    put_holders(&(Page){.out = out, .snapshot = snapshot, .style = style}, site);
}

static void put_entry(Page *page, const SnapshotSite *site, ListKind kind) {
    const Snapshot *snapshot = page->snapshot;
    Amount amount = site_lists_amount(snapshot, site, kind);
    page_put(page, "\n  ");
    page_ink(page, INK_BOLD);
    page_put(page, figure_amount(kind == LIST_LOST ? site->leaks[LEAK_LOST] : amount).text);
    page_put(page, " from ");
    page_headline(page, site);
    page_ink(page, INK_PLAIN);
    page_put(page, "\n");
    if (kind == LIST_LOST && site->leaks[LEAK_INDIRECT].blocks != 0) {
        buffer_format(page->out, "  and %s more, lost indirectly\n",
                      figure_amount(site->leaks[LEAK_INDIRECT]).text);
    }
    if (kind == LIST_GROWING && site_leaks(site, LEAK_POSSIBLE).blocks != 0) {
        buffer_format(page->out,
                      "  of which possibly lost (pointers lead only into the middle): %s\n",
                      figure_bytes(site->leaks[LEAK_POSSIBLE].bytes).text);
    }
    if (site_grew_steadily(snapshot, site)) {
        uint64_t per_second = site->live.bytes * 1000 / (snapshot->process.duration / MILLISECOND);
        buffer_format(page->out, "  kept growing for %u%% of the run, by %s a second on average\n",
                      percent_of(site->rising_time, snapshot->process.duration),
                      figure_size(per_second).text);
    }
    // Blocks that are merely in use get the whole stack only when the user sets the lists' length.
    page_site(page, "allocated", site, kind >= LIST_UNSCANNED && page->style->site_limit == 0);
    if (kind != LIST_LOST && kind != LIST_INDIRECT) {
        put_holders(page, site);
    }
}

static const char *list_title(const SnapshotProcess *process, ListKind kind) {
    switch (kind) {
    case LIST_LOST:
        return "Lost (no pointer to these is left)";
    case LIST_INDIRECT:
        return "Lost indirectly (only lost blocks point to these)";
    case LIST_POSSIBLE:
        return "Possibly lost (pointers lead only into the middle)";
    case LIST_GROWING:
        return "Grew steadily and still live";
    case LIST_HELD:
        return "Still reachable";
    default:
        return process->ending == ENDING_UNFINISHED ? "Live when the process died"
                                                    : "Live (not scanned for leaks)";
    }
}

static void put_list_heading(Page *page, ListKind kind, Amount total) {
    const SnapshotProcess *process = &page->snapshot->process;
    Amount indirect = {0};
    if (kind == LIST_LOST) { // its figure is the summary line's, without what those sites add
        indirect = total;
        total = process->leaks[LEAK_LOST];
        amount_subtract(&indirect, total);
    }
    Ink ink = kind <= LIST_INDIRECT ? INK_BAD : INK_DOUBTFUL;
    page_heading(page, kind >= LIST_UNSCANNED ? INK_BOLD : ink, list_title(process, kind),
                 figure_amount(total).text);
    if (indirect.blocks != 0) {
        buffer_format(page->out, "  The same sites lost %s indirectly.\n",
                      figure_amount(indirect).text);
    }
}

// A few blocks in use are not worth a second entry under the same headline, as libc's own would
// get.
static bool is_minor_repeat(const Page *page, const Shortlist *list, size_t rank) {
    const SnapshotSite *sites = page->snapshot->sites.rows;
    const SnapshotSite *site = &sites[list->items[rank].value];
    return rank > 0 && site->live.bytes < MINOR_BYTES &&
           page_may_fold(page, &sites[list->items[rank - 1].value], site);
}

// One screen has room for one chain of holders, and for little after the sites that grew.
static size_t entries_that_fit(const Page *page, const SiteLists *chosen, ListKind kind) {
    bool is_tight = kind == LIST_HELD ||
                    (kind == LIST_GROWING && page->snapshot->process.scan != SCAN_NONE) ||
                    (kind == LIST_UNSCANNED && chosen->lists[LIST_GROWING].offered != 0);
    size_t count = chosen->lists[kind].count;
    return page->style->findings_only && is_tight ? MIN(count, 1) : count;
}

void text_blocks_list(Page *page, const SiteLists *chosen, ListKind kind) {
    const Shortlist *list = &chosen->lists[kind];
    if (list->offered == 0) {
        return;
    }
    put_list_heading(page, kind, list->total);
    if (kind != LIST_GROWING && kind >= LIST_POSSIBLE && chosen->lists[LIST_GROWING].offered != 0) {
        page_put(page, "  Sites that grew steadily are not counted here.\n");
    }
    Amount rest = list->total;
    size_t shown = 0;
    for (size_t i = 0; i < entries_that_fit(page, chosen, kind); i++) {
        if (kind >= LIST_UNSCANNED && is_minor_repeat(page, list, i)) {
            continue;
        }
        const SnapshotSite *site = &page->snapshot->sites.rows[list->items[i].value];
        shown++;
        amount_subtract(&rest, site_lists_amount(page->snapshot, site, kind));
        put_entry(page, site, kind);
    }
    if (list->offered > shown) {
        buffer_format(page->out, "\n  ... and %s from %s\n", figure_amount(rest).text,
                      figure_counted(list->offered - shown, "more site").text);
    }
}

static void put_mark_cells(Page *page, const uint64_t measures[MEASURE_KINDS]) {
    bool has_scan = page->snapshot->process.scan != SCAN_NONE;
    PAGE_CELLS(page, figure_size(has_scan ? measures[MEASURE_LOST] : UNMEASURED).text,
               figure_size(measures[MEASURE_LIVE]).text, figure_size(measures[MEASURE_PEAK]).text,
               figure_count(measures[MEASURE_CALLS]).text,
               figure_size(measures[MEASURE_ALLOCATED]).text);
}

void text_blocks_by_mark(Page *page) {
    size_t count;
    const MarkTotal *totals = marks_sum(page->snapshot, page->out->arena, &count);
    if (count == 0) {
        return;
    }
    page_table(page, "By mark");
    PAGE_CELLS(page, "lost", "live", "at peak", "calls", "allocated");
    page_put(page, "\n");
    size_t shown = MIN(count, page_limit(page, USUAL_ROW_LIMIT));
    for (size_t i = 0; i < shown; i++) {
        put_mark_cells(page, totals[i].measures);
        page_put(page, totals[i].mark != 0 ? "  " : "  (no mark)");
        page_put_text(page, totals[i].mark);
        page_put(page, "\n");
    }
    if (shown < count) {
        uint64_t rest[MEASURE_KINDS] = {0};
        for (size_t i = shown; i < count; i++) {
            for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
                rest[measure] += totals[i].measures[measure];
            }
        }
        put_mark_cells(page, rest);
        buffer_format(page->out, "  %s\n", figure_counted(count - shown, "more mark").text);
    }
}

static void put_rule_cells(Page *page, Amount blocks, uint64_t errors) {
    bool has_scan = page->snapshot->process.scan != SCAN_NONE;
    PAGE_CELLS(page, figure_size(has_scan ? blocks.bytes : UNMEASURED).text,
               figure_count(has_scan ? blocks.blocks : UNMEASURED).text, figure_count(errors).text);
    page_put(page, "  ");
}

void text_blocks_hidden(Page *page) {
    const Snapshot *snapshot = page->snapshot;
    Amount rest = snapshot->process.hidden;
    uint64_t other_errors = snapshot->process.hidden_errors;
    if (rest.blocks == 0 && other_errors == 0) {
        return;
    }
    page_table(page, "Hidden");
    PAGE_CELLS(page, "bytes", "blocks", "errors");
    page_put(page, "  by\n");
    size_t shown = MIN(snapshot->rules.count, page_limit(page, USUAL_ROW_LIMIT));
    for (size_t i = 0; i < shown; i++) {
        const SnapshotRule *rule = &snapshot->rules.rows[i];
        put_rule_cells(page, rule->blocks, rule->errors);
        page_put_text(page, rule->name);
        page_put(page, " (");
        page_put_text(page, rule->origin);
        page_put(page, ")\n");
        amount_subtract(&rest, rule->blocks);
        other_errors -= MIN(rule->errors, other_errors);
    }
    if (rest.blocks != 0 || other_errors != 0) {
        put_rule_cells(page, rest, other_errors);
        page_put(page, shown < snapshot->rules.count
                           ? "other rules, or hidden with the blocks that hold them\n"
                           : "the program's request, or with the hidden blocks that hold them\n");
    }
}
