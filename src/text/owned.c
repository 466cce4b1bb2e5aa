#include "text/owned.h"

#include <inttypes.h>

#define CYCLE_LIMIT 2
#define MEMBER_LIMIT 6
#define HELD_LIMIT 3

// NOLINTBEGIN(bugprone-macro-parentheses): `row` is declared
#define EACH_OWNERSHIP(row, chosen, site)                                                          \
    for (const SnapshotOwnership *row = NULL;                                                      \
         ((row) = credits_next(&(chosen)->credits, site, row)) != NULL;)
// NOLINTEND(bugprone-macro-parentheses)

static void put_cycle(Page *page, const SiteLists *chosen, const SnapshotOwnership *start) {
    if (start->owned.blocks > 1) {
        buffer_format(page->out, "  %s, each",
                      figure_counted(start->owned.blocks, "lost cycle").text);
    } else {
        page_put(page, "  a lost cycle,");
    }
    page_put(page, " of blocks that point to each other:\n");
    size_t count = 0;
    EACH_OWNERSHIP(row, chosen, start->owner) {
        // The owner's site has a second row if it made more of the cycle, which joins its first.
        if (row->cycle != start->cycle || !row->is_in_cycle ||
            (row != start && row->site == start->site) ||
            count++ >= page_limit(page, MEMBER_LIMIT)) {
            continue;
        }
        Amount amount = row->owned;
        EACH_OWNERSHIP(other, chosen, row == start ? start->owner : 0) {
            if (other != start && other->cycle == start->cycle && other->is_in_cycle &&
                other->site == start->site) {
                amount_add(&amount, other->owned);
            }
        }
        const SnapshotSite *site = &page->snapshot->sites.rows[row->site];
        buffer_format(page->out, "    -> %s from ", figure_amount(amount).text);
        page_headline(page, site);
        buffer_format(page->out, ", site %016" PRIx64 "\n", site->id);
    }
    if (count > page_limit(page, MEMBER_LIMIT)) {
        buffer_format(page->out, "    -> ... %s\n",
                      figure_counted(count - page_limit(page, MEMBER_LIMIT), "more site").text);
    }
}

// The blocks outside any cycle, summed by their headlines.
static void put_held(Page *page, const SiteLists *chosen, uint32_t owner) {
    const Headlines *headlines = &chosen->headlines;
    size_t count = 0;
    EACH_OWNERSHIP(row, chosen, owner) {
        count += !row->is_in_cycle;
    }
    Ranked *sorted = count != 0 ? arena_take(headlines->arena, count, sizeof *sorted) : NULL;
    if (sorted == NULL) {
        return;
    }
    const SnapshotOwnership *rows = page->snapshot->ownerships.rows;
    count = 0;
    EACH_OWNERSHIP(row, chosen, owner) {
        if (!row->is_in_cycle) {
            sorted[count++] = (Ranked){headlines->numbers[row->site], (uint64_t)(row - rows)};
        }
    }
    sort_ascending(sorted, count);
    Ranking held = ranking_open(headlines->arena, count, false);
    for (size_t i = 0, place = 0; i < count; i++) {
        place += i > 0 && sorted[i].key != sorted[i - 1].key;
        ranking_add(&held, place, rows[sorted[i].value].site, rows[sorted[i].value].owned);
    }
    ranking_close(&held, headlines->arena, page_limit(page, HELD_LIMIT));
    Amount rest = held.total;
    for (size_t rank = 0; rank < held.order.count; rank++) {
        const RankingRow *row = ranking_at(&held, rank);
        buffer_format(page->out, "  holds %s from ", figure_amount(row->amount).text);
        page_row_headline(page, headlines, row);
        page_put(page, "\n");
        amount_subtract(&rest, row->amount);
    }
    if (rest.blocks != 0) {
        buffer_format(page->out, "  holds %s more\n", figure_amount(rest).text);
    }
}

void text_owned(Page *page, const SiteLists *chosen, uint32_t site) {
    size_t shapes = 0;
    uint64_t other_cycles = 0;
    EACH_OWNERSHIP(row, chosen, site) {
        if (row->kind == LEAK_LOST && shapes++ < page_limit(page, CYCLE_LIMIT)) {
            put_cycle(page, chosen, row);
        } else if (row->kind == LEAK_LOST) {
            other_cycles += row->owned.blocks;
        }
    }
    if (other_cycles != 0) {
        buffer_format(page->out, "  and %s\n",
                      figure_counted(other_cycles, "more lost cycle").text);
    }
    put_held(page, chosen, site);
}
