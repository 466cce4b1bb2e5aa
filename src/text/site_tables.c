#include "text/site_tables.h"

#include "base/numbers.h"

#define USUAL_CALLERS 3

static bool has_remote_frees(const Page *page) {
    uint64_t count = page->snapshot->process.remote_frees;
    return count != 0 && count != UNMEASURED;
}

// The cells that add up, which the row for the rest of the sites has too.
static void put_amount_cells(Page *page, ListKind kind, Amount amount, Amount total) {
    if (kind == LIST_PEAK) {
        PAGE_CELLS(page, figure_size(amount.bytes).text,
                   figure_share(amount.bytes, total.bytes).text);
    } else {
        PAGE_CELLS(page, figure_count(amount.blocks).text, figure_size(amount.bytes).text);
    }
}

static void put_detail_cells(Page *page, ListKind kind, const SnapshotSite *site) {
    if (kind == LIST_REALLOC) {
        PAGE_CELLS(page, figure_count(site->grown_blocks).text, figure_count(site->moves).text,
                   figure_size(site->largest).text);
    } else if (kind == LIST_BUSY) {
        PAGE_CELLS(page, figure_count(site->temporary).text,
                   site->mean_lifetime != UNMEASURED ? figure_time(site->mean_lifetime).text : "-");
        if (has_remote_frees(page)) {
            PAGE_CELLS(page, figure_count(site->remote_frees).text);
        }
    }
}

static void put_site_table_heading(Page *page, ListKind kind) {
    if (kind == LIST_PEAK) {
        page_table(page, "Held at the peak");
        PAGE_CELLS(page, "bytes", "share");
    } else if (kind == LIST_REALLOC) {
        page_table(page, "Grown by realloc");
        PAGE_CELLS(page, "steps", "copied", "blocks", "moves", "largest");
    } else {
        page_table(page, page->snapshot->folded.sites != 0
                             ? "Busiest sites (mean lifetimes are sampled; minor stacks of any "
                               "headline are in the last row)"
                             : "Busiest sites (mean lifetimes are sampled)");
        PAGE_CELLS(page, "calls", "bytes", "temporary", "lifetime");
        if (has_remote_frees(page)) {
            PAGE_CELLS(page, "cross-freed");
        }
    }
    page_put(page, "\n");
}

// Adds up the counters of a row's sites.
static SnapshotSite sum_row(const SiteLists *chosen, ListKind kind, const RankingRow *row) {
    const Headlines *headlines = &chosen->headlines;
    SnapshotSite sum = {.mean_lifetime = UNMEASURED};
    EACH_SITE_OF_HEADLINE(site, headlines, headlines->numbers[row->heaviest]) {
        if (site_lists_amount(chosen, site, kind).blocks != 0) {
            site_add_counters(&sum, &headlines->snapshot->sites.rows[site]);
        }
    }
    return sum;
}

// Unless the user has set the lists' length, rows under 1% are left to the last one.
static bool is_worth_a_row(const Page *page, const Ranking *list, const RankingRow *row) {
    return page->style->site_limit != 0 ||
           percent_of(ranking_weight(list, row->amount), ranking_weight(list, list->total)) > 0;
}

static void put_stack_count(Page *page, const RankingRow *row) {
    TextId mark = page->snapshot->sites.rows[row->heaviest].mark;
    if (row->site_count > 1) {
        buffer_format(page->out, " (%s)", figure_counted(row->site_count, "stack").text);
    } else if (mark != 0) {
        page_put(page, " ");
        page_put_text(page, mark);
    }
    page_put(page, "\n");
}

// A lone caller shares the row's line. Several get lines of their own, set in under its headline.
static void put_row(Page *page, SiteLists *chosen, ListKind kind, const RankingRow *row) {
    const Ranking *list = &chosen->lists[kind];
    put_amount_cells(page, kind, row->amount, list->total);
    size_t details_start = page->out->size;
    if (kind != LIST_PEAK) {
        SnapshotSite sum = sum_row(chosen, kind, row);
        put_detail_cells(page, kind, &sum);
    }
    size_t details_width = page->out->size - details_start;
    page_put(page, "  ");
    page_row_headline(page, &chosen->headlines, row);
    Ranking callers = site_lists_callers(chosen, kind, row, page_limit(page, USUAL_CALLERS));
    bool has_one_caller = callers.order.offered <= 1;
    if (has_one_caller && headlines_caller(&chosen->headlines, row->heaviest) != 0) {
        page_put(page, ", from ");
        page_caller(page, &chosen->headlines, row->heaviest);
    }
    put_stack_count(page, row);
    for (size_t rank = 0; !has_one_caller && rank < callers.order.count; rank++) {
        const RankingRow *caller = ranking_at(&callers, rank);
        if (is_worth_a_row(page, list, caller)) {
            page_ink(page, INK_DIM);
            put_amount_cells(page, kind, caller->amount, list->total);
            buffer_repeat(page->out, ' ', details_width);
            page_put(page, "    from ");
            page_caller(page, &chosen->headlines, caller->heaviest);
            page_ink(page, INK_PLAIN);
            put_stack_count(page, caller);
        }
    }
}

static void put_site_table(Page *page, SiteLists *chosen, ListKind kind) {
    const Ranking *list = &chosen->lists[kind];
    if (list->site_count == 0) {
        return;
    }
    put_site_table_heading(page, kind);
    Amount rest = list->total;
    size_t other_sites = list->site_count;
    for (size_t rank = 0; rank < list->order.count; rank++) {
        const RankingRow *row = ranking_at(list, rank);
        if (rank == 0 || is_worth_a_row(page, list, row)) {
            put_row(page, chosen, kind, row);
            amount_subtract(&rest, row->amount);
            other_sites -= row->site_count;
        }
    }
    if (other_sites != 0) {
        put_amount_cells(page, kind, rest, list->total);
        buffer_format(page->out, "  at %s\n", figure_counted(other_sites, "more site").text);
    }
}

void text_site_tables(Page *page, SiteLists *chosen) {
    put_site_table(page, chosen, LIST_PEAK);
    put_site_table(page, chosen, LIST_BUSY);
    if (page->snapshot->process.grows > 1) {
        put_site_table(page, chosen, LIST_REALLOC);
    }
}
