#include "snapshot/ranking.h"

Ranking ranking_open(Arena *arena, size_t row_count, bool is_by_blocks) {
    return (Ranking){.rows = arena_take(arena, row_count, sizeof(RankingRow)),
                     .row_count = row_count,
                     .is_by_blocks = is_by_blocks};
}

void ranking_close(Ranking *ranking, Arena *arena, size_t limit) {
    size_t count = ranking->rows != NULL && ranking->site_count != 0 ? ranking->row_count : 0;
    ranking->order = shortlist_open(arena, MIN(limit, count));
    for (size_t i = 0; i < count; i++) {
        const RankingRow *row = &ranking->rows[i];
        if (row->site_count != 0) { // the key is never 0, since empty blocks leak too
            shortlist_offer(&ranking->order, ranking_weight(ranking, row->amount) + 1, i,
                            row->amount);
        }
    }
    shortlist_close(&ranking->order);
}

static bool has_several_callers(Headlines *headlines, uint32_t number) {
    HeadlineEntry *entry = &headlines->entries[number];
    uint32_t first = headlines_caller(headlines, entry->first_site);
    for (uint32_t site = entry->first_site; !entry->has_one_caller && site != 0;
         site = headlines->next_sites[site]) {
        if (headlines_caller(headlines, site) != first) {
            return true;
        }
    }
    entry->has_one_caller = true;
    return false;
}

Ranking ranking_of_callers(Headlines *headlines, uint32_t number, Weighing weighing, size_t limit) {
    if (!has_several_callers(headlines, number)) {
        return (Ranking){0};
    }
    // Each caller's entry lends it a row for the time of this call.
    uint32_t row_count = 0;
    EACH_SITE_OF_HEADLINE(site, headlines, number) {
        uint32_t *row = &headlines->entries[headlines_caller(headlines, site)].lent_row;
        *row = *row != 0 ? *row : ++row_count;
    }
    Ranking ranking = ranking_open(headlines->arena, row_count, weighing.is_by_blocks);
    EACH_SITE_OF_HEADLINE(site, headlines, number) {
        ranking_add(&ranking, headlines->entries[headlines->callers[site] - 1].lent_row - 1, site,
                    weighing.amount_of(weighing.context, site));
    }
    EACH_SITE_OF_HEADLINE(site, headlines, number) {
        headlines->entries[headlines->callers[site] - 1].lent_row = 0;
    }
    ranking_close(&ranking, headlines->arena, limit);
    return ranking;
}

Shortlist ranking_of_sites(const Headlines *headlines, const RankingRow *row, Weighing weighing,
                           size_t limit) {
    Shortlist sites = shortlist_open(headlines->arena, MIN(limit, row->site_count));
    if (limit == 1) {
        shortlist_offer(&sites, 1, row->heaviest, row->amount);
        return sites;
    }
    EACH_SITE_OF_HEADLINE(site, headlines, headlines->numbers[row->heaviest]) {
        Amount amount = weighing.amount_of(weighing.context, site);
        if (amount.blocks != 0) {
            shortlist_offer(&sites, (weighing.is_by_blocks ? amount.blocks : amount.bytes) + 1,
                            site, amount);
        }
    }
    shortlist_close(&sites);
    return sites;
}
