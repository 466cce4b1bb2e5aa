#include "text/blocks.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "snapshot/marks.h"
#include "snapshot/short_name.h"
#include "snapshot/thread_names.h"
#include "text/owned.h"

#define CHAIN_LIMIT 8
#define USUAL_CALLERS 3
#define USUAL_LOST_STACKS 5
#define USUAL_ROW_LIMIT 40

static void put_global(Page *page, uint32_t frame) {
    const SnapshotFrame *row = &page->snapshot->frames.rows[frame];
    if (row->symbol_count == 0) {
        page_put(page, "a global ");
    } else {
        const SnapshotSymbol *variable = &page->snapshot->symbols.rows[row->first_symbol];
        page_put(page, "the global ");
        short_name_append(page->out, snapshot_text(page->snapshot, variable->name));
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
        if (thread_name(page->snapshot, root->where)[0] != '\0') {
            page_put(page, " (");
            buffer_append_escaped(page->out, thread_name(page->snapshot, root->where));
            page_put(page, ")");
        }
        break;
    case ROOT_MAPPING:
        page_put(page, "memory that the program mapped itself");
        break;
    case ROOT_RUNTIME:
        page_put(page, "the loader or the kernel, or a block that the program asked to ignore");
        break;
    default:
        page_put(page, "an unknown root");
    }
    page_put(page, "\n");
}

// A long chain keeps the links that are nearest to the site.
void text_blocks_holders(Page *page, const SnapshotSite *site) {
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
            page_put(page, page->snapshot->sites.rows[holder->site].basis == BASIS_ESTIMATE
                               ? "this site's sample"
                               : "this site");
        } else {
            page_headline(page, &page->snapshot->sites.rows[holder->site]);
        }
        page_put(page, "\n");
    }
}

void text_holders(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site,
                  const TextStyle *style) {
    text_blocks_holders(&(Page){.out = out, .snapshot = snapshot, .style = style}, site);
}

static bool is_of_mappings(ListKind kind) {
    return kind == LIST_UNREFERENCED || kind == LIST_MAPPED;
}

static const char *noun_of(ListKind kind) {
    return is_of_mappings(kind) ? "mapping" : "block";
}

// "41,773 bytes (19,968 direct) in 312 blocks", where some of them are lost only indirectly.
static void put_credited(Page *page, ListKind kind, Amount amount, uint64_t direct) {
    page_put(page, figure_bytes(amount.bytes).text);
    if (direct != amount.bytes) {
        buffer_format(page->out, " (%s direct)", figure_bytes(direct).text);
    }
    buffer_format(page->out, " in %s", figure_counted(amount.blocks, noun_of(kind)).text);
}

// The figures of an entry that its amount does not give.
typedef struct {
    Amount live;
    uint64_t lost;
    uint64_t possible;
    SnapshotMappings mappings;
} EntrySums;

static EntrySums sum_entry(const SiteLists *chosen, ListKind kind, const RankingRow *row) {
    EntrySums sums = {0};
    EACH_SITE_OF_HEADLINE(index, &chosen->headlines, chosen->headlines.numbers[row->heaviest]) {
        const SnapshotSite *site = &chosen->headlines.snapshot->sites.rows[index];
        if (site_lists_amount(chosen, index, kind).blocks != 0) {
            amount_add(&sums.live, site->live);
            mappings_add(&sums.mappings, &site->mappings);
            sums.lost += site_leaks(site, LEAK_LOST).bytes;
            sums.possible += site_leaks(site, LEAK_POSSIBLE).bytes;
        }
    }
    return sums;
}

static void put_gain(Page *page, const SiteLists *chosen, const RankingRow *row, EntrySums sums) {
    Gain gain = chosen->gains[chosen->headlines.numbers[row->heaviest]];
    uint64_t milliseconds = MAX((gain.until - gain.since) / MILLISECOND, 1);
    Amount mapped = sums.mappings.mapped;
    buffer_format(page->out, "  growing since %s, by %s a second; ", figure_time(gain.since).text,
                  figure_size(row->amount.bytes * 1000 / milliseconds).text);
    if (gain_may_have_ended_with_python(page->snapshot,
                                        &page->snapshot->sites.rows[row->heaviest])) {
        page_put(page, "Python freed it before exiting\n");
    } else {
        buffer_format(page->out, "now %s%s%s\n",
                      sums.live.blocks != 0 ? figure_amount(sums.live).text : "",
                      sums.live.blocks != 0 && mapped.blocks != 0 ? " and " : "",
                      mapped.blocks != 0 ? figure_amount_of(mapped, "mapping").text : "");
    }
    if (sums.possible != 0) {
        buffer_format(page->out, "  of which possibly lost: %s\n",
                      figure_bytes(sums.possible).text);
    }
}

static void put_residence(Page *page, const RankingRow *row, EntrySums sums) {
    SnapshotMappings known = mappings_as_known(page->snapshot, &sums.mappings);
    page_put(page, "  ");
    if (known.mapped.blocks != row->amount.blocks) {
        buffer_format(page->out, "of %s in all; ", figure_amount_of(known.mapped, "mapping").text);
    }
    buffer_format(page->out, "resident: %s\n", figure_bytes(known.resident).text);
}

static void put_entry_heading(Page *page, const SiteLists *chosen, ListKind kind,
                              const RankingRow *row) {
    bool needs_sums = kind == LIST_LOST || kind == LIST_GROWING || is_of_mappings(kind);
    EntrySums sums = needs_sums ? sum_entry(chosen, kind, row) : (EntrySums){0};
    page_put(page, "\n  ");
    page_ink(page, INK_BOLD);
    if (kind == LIST_GROWING) {
        buffer_format(page->out, "+%s", figure_bytes(row->amount.bytes).text);
    } else {
        put_credited(page, kind, row->amount, kind == LIST_LOST ? sums.lost : row->amount.bytes);
    }
    page_put(page, " from ");
    page_row_headline(page, &chosen->headlines, row);
    page_ink(page, INK_PLAIN);
    if (row->site_count > 1) {
        buffer_format(page->out, " (%s)", figure_counted(row->site_count, "stack").text);
    }
    page_put(page, "\n");
    if (kind == LIST_GROWING) {
        put_gain(page, chosen, row, sums);
    } else if (is_of_mappings(kind)) {
        put_residence(page, row, sums);
    } else if (kind == LIST_LOST &&
               chosen->gains[chosen->headlines.numbers[row->heaviest]].bytes != 0) {
        page_put(page, "  still growing at the end\n");
    }
}

static void put_callers(Page *page, SiteLists *chosen, ListKind kind, const RankingRow *row) {
    Ranking callers = site_lists_callers(chosen, kind, row, page_limit(page, USUAL_CALLERS));
    for (size_t rank = 0; callers.order.offered > 1 && rank < callers.order.count; rank++) {
        const RankingRow *caller = ranking_at(&callers, rank);
        buffer_format(page->out, "    %s called from ", figure_bytes(caller->amount.bytes).text);
        page_caller(page, &chosen->headlines, caller->heaviest);
        page_put(page, "\n");
    }
}

static void put_stack(Page *page, const SiteLists *chosen, ListKind kind, uint32_t index) {
    const SnapshotSite *site = &page->snapshot->sites.rows[index];
    // Blocks that are merely in use get the whole stack only when the user sets the lists' length.
    page_site(page, site_verb(site), site,
              kind >= LIST_UNSCANNED && kind != LIST_UNREFERENCED && page->style->site_limit == 0);
    if (kind == LIST_LOST) {
        text_owned(page, chosen, index);
    } else if (kind != LIST_INDIRECT) {
        text_blocks_holders(page, site);
    }
}

// Each stack of a leak may be a fault of its own, so those get more room.
static void put_entry(Page *page, SiteLists *chosen, ListKind kind, const RankingRow *row) {
    put_entry_heading(page, chosen, kind, row);
    if (row->site_count == 1) {
        put_stack(page, chosen, kind, row->heaviest);
        return;
    }
    size_t limit = page->style->findings_only
                       ? 1
                       : page_limit(page, kind == LIST_LOST ? USUAL_LOST_STACKS : 1);
    if (row->site_count > limit) {
        put_callers(page, chosen, kind, row);
    }
    Shortlist sites = site_lists_sites(chosen, kind, row, limit);
    for (size_t rank = 0; rank < sites.count; rank++) {
        uint32_t site = (uint32_t)sites.items[rank].value;
        Amount amount = site_lists_amount(chosen, site, kind);
        buffer_format(page->out, "  stack %zu of %s: ", rank + 1,
                      figure_count(row->site_count).text);
        put_credited(page, kind, amount,
                     kind == LIST_LOST ? page->snapshot->sites.rows[site].leaks[LEAK_LOST].bytes
                                       : amount.bytes);
        page_put(page, "\n");
        put_stack(page, chosen, kind, site);
    }
}

static const char *list_title(const SnapshotProcess *process, ListKind kind) {
    switch (kind) {
    case LIST_LOST:
        return "Lost (no pointer to these is left)";
    case LIST_INDIRECT:
        return "Lost indirectly (only lost blocks point to these)";
    case LIST_POSSIBLE:
        return "Possibly lost (only inner or tagged pointers, or the kernel, lead to these)";
    case LIST_GROWING:
        return "Still growing at the end";
    case LIST_HELD:
        return "Still reachable";
    case LIST_UNREFERENCED:
        return "Mapped, with no pointer left (not a finding)";
    case LIST_MAPPED:
        return "Mapped by the program";
    default:
        return process->ending == ENDING_UNFINISHED ? "Live when the process died"
                                                    : "Live (not scanned for leaks)";
    }
}

static void put_list_heading(Page *page, ListKind kind, Amount total) {
    const SnapshotProcess *process = &page->snapshot->process;
    Amount indirect = {0};
    if (kind == LIST_LOST) { // its figure is the summary line's, without what those blocks hold
        indirect = total;
        total = process->leaks[LEAK_LOST];
        amount_subtract(&indirect, total);
    }
    Ink ink = kind <= LIST_INDIRECT ? INK_BAD : INK_DOUBTFUL;
    page_heading(page, kind >= LIST_UNSCANNED ? INK_BOLD : ink, list_title(process, kind),
                 kind == LIST_GROWING ? figure_bytes(total.bytes).text
                                      : figure_amount_of(total, noun_of(kind)).text);
    if (indirect.blocks != 0) {
        buffer_format(page->out, "  With them, %s more, lost indirectly.\n",
                      figure_amount(indirect).text);
    }
}

// One screen has room for one chain of holders, and for little after the sites that grew.
static size_t entries_that_fit(const Page *page, const SiteLists *chosen, ListKind kind) {
    bool is_tight = kind == LIST_HELD || is_of_mappings(kind) ||
                    (kind == LIST_GROWING && page->snapshot->process.scan != SCAN_NONE) ||
                    (kind == LIST_UNSCANNED && chosen->lists[LIST_GROWING].site_count != 0);
    size_t count = chosen->lists[kind].order.count;
    return page->style->findings_only && is_tight ? MIN(count, 1) : count;
}

void text_blocks_list(Page *page, SiteLists *chosen, ListKind kind) {
    const Ranking *list = &chosen->lists[kind];
    if (list->site_count == 0) {
        return;
    }
    put_list_heading(page, kind, list->total);
    if (kind == LIST_MAPPED && chosen->lists[LIST_UNREFERENCED].site_count != 0) {
        page_put(page, "  Sites in the list above are not counted here.\n");
    }
    if (kind != LIST_GROWING && kind >= LIST_POSSIBLE && !is_of_mappings(kind) &&
        chosen->lists[LIST_GROWING].site_count != 0) {
        page_put(page, "  Sites that are still growing are not counted here.\n");
    }
    Amount rest = list->total;
    size_t other_sites = list->site_count;
    for (size_t rank = 0; rank < entries_that_fit(page, chosen, kind); rank++) {
        const RankingRow *row = ranking_at(list, rank);
        amount_subtract(&rest, row->amount);
        other_sites -= row->site_count;
        put_entry(page, chosen, kind, row);
    }
    if (other_sites != 0) {
        buffer_format(page->out, "\n  ... and %s from %s\n",
                      kind == LIST_GROWING ? figure_bytes(rest.bytes).text
                                           : figure_amount_of(rest, noun_of(kind)).text,
                      figure_counted(other_sites, "more site").text);
    }
}

static void put_mark_cells(Page *page, const uint64_t measures[MEASURE_KINDS]) {
    bool has_scan = page->snapshot->process.scan != SCAN_NONE;
    PAGE_CELLS(page, figure_size(has_scan ? measures[MEASURE_LOST] : UNMEASURED).text,
               figure_size(measures[MEASURE_LIVE]).text, figure_size(measures[MEASURE_PEAK]).text,
               figure_count(measures[MEASURE_CALLS]).text,
               figure_size(measures[MEASURE_ALLOCATED]).text);
    if (has_mappings(page->snapshot)) {
        PAGE_CELLS(page, figure_size(measures[MEASURE_MAPPED]).text);
    }
}

void text_blocks_by_mark(Page *page) {
    size_t count;
    const MarkTotal *totals = marks_sum(page->snapshot, page->out->arena, &count);
    if (count == 0) {
        return;
    }
    page_table(page, "By mark");
    PAGE_CELLS(page, "lost", "live", "at peak", "calls", "allocated");
    if (has_mappings(page->snapshot)) {
        PAGE_CELLS(page, "mapped");
    }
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
