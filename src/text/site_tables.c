#include "text/site_tables.h"

#include "base/numbers.h"

static const uint8_t USUAL_ROWS[LIST_KINDS] = {
    [LIST_PEAK] = 5, [LIST_BUSY] = 8, [LIST_REALLOC] = 3};

// Sites that read alike, summed under the stack of the largest.
typedef struct {
    SnapshotSite sum;
    size_t site_count;
} Row;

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
        page_table(page, "Busiest sites (mean lifetimes are sampled)");
        PAGE_CELLS(page, "calls", "bytes", "temporary", "lifetime");
        if (has_remote_frees(page)) {
            PAGE_CELLS(page, "cross-freed");
        }
    }
    page_put(page, "\n");
}

static void add_to_row(Row *row, const SnapshotSite *site) {
    if (row->site_count++ == 0) {
        row->sum = *site;
    } else {
        site_add_counters(&row->sum, site);
        row->sum.at_peak += site->at_peak;
    }
}

// Returns the number of rows.
static size_t fold_sites(const Page *page, const Shortlist *list, Row *rows) {
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const SnapshotSite *site = &page->snapshot->sites.rows[list->items[i].value];
        size_t row = page->style->site_limit == 0 ? 0 : count;
        while (row < count && !page_may_fold(page, &rows[row].sum, site)) {
            row++;
        }
        count += row == count;
        add_to_row(&rows[row], site);
    }
    return count;
}

static uint64_t weight(ListKind kind, Amount amount) {
    return kind == LIST_PEAK ? amount.bytes : amount.blocks;
}

// A dry run shows every site, since it cannot know which will share the largest rows.
static bool is_worth_a_row(const Page *page, ListKind kind, size_t rank, unsigned percent) {
    return page->wanted_frames != NULL || page->style->site_limit != 0 || rank == 0 ||
           (rank < USUAL_ROWS[kind] && percent > 0);
}

static void put_row(Page *page, ListKind kind, const Row *row, Amount total) {
    put_amount_cells(page, kind, site_lists_amount(page->snapshot, &row->sum, kind), total);
    put_detail_cells(page, kind, &row->sum);
    page_site_cell(page, &row->sum);
    if (row->site_count > 1) {
        buffer_format(page->out, " (%zu sites)", row->site_count);
    }
    page_put(page, "\n");
}

static void put_site_table(Page *page, const SiteLists *chosen, ListKind kind) {
    const Shortlist *list = &chosen->lists[kind];
    Row *rows = arena_take(page->out->arena, list->count, sizeof *rows);
    Ranked *order = arena_take(page->out->arena, list->count, sizeof *order);
    if (list->offered == 0 || rows == NULL || order == NULL) {
        return;
    }
    size_t count = fold_sites(page, list, rows);
    for (size_t i = 0; i < count; i++) {
        order[i] = (Ranked){weight(kind, site_lists_amount(page->snapshot, &rows[i].sum, kind)), i};
    }
    sort_descending(order, count);

    put_site_table_heading(page, kind);
    Amount rest = list->total;
    size_t other_sites = list->offered;
    uint64_t whole = weight(kind, list->total);
    for (size_t i = 0; i < count && is_worth_a_row(page, kind, i, percent_of(order[i].key, whole));
         i++) {
        const Row *row = &rows[order[i].value];
        put_row(page, kind, row, list->total);
        amount_subtract(&rest, site_lists_amount(page->snapshot, &row->sum, kind));
        other_sites -= row->site_count;
    }
    if (other_sites != 0) {
        put_amount_cells(page, kind, rest, list->total);
        buffer_format(page->out, "  at %s\n", figure_counted(other_sites, "more site").text);
    }
}

void text_site_tables(Page *page, const SiteLists *chosen) {
    put_site_table(page, chosen, LIST_PEAK);
    put_site_table(page, chosen, LIST_BUSY);
    if (page->snapshot->process.grows > 1) {
        put_site_table(page, chosen, LIST_REALLOC);
    }
}
