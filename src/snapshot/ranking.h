// Sites summed into rows, by headline or by caller, and the largest few of those rows.
#pragma once

#include "snapshot/headlines.h"
#include "snapshot/shortlist.h"

typedef struct {
    Amount amount;
    uint32_t site_count;
    uint32_t heaviest; // of its sites
    uint64_t heaviest_weight;
} RankingRow;

typedef struct {
    RankingRow *rows; // NULL if memory ran out; the totals still hold
    size_t row_count;
    bool is_by_blocks; // and not by bytes
    size_t site_count;
    Amount total;
    Shortlist order; // after ranking_close
} Ranking;

Ranking ranking_open(Arena *arena, size_t row_count, bool is_by_blocks);

static inline uint64_t ranking_weight(const Ranking *ranking, Amount amount) {
    return ranking->is_by_blocks ? amount.blocks : amount.bytes;
}

// An amount of no blocks is left out.
static inline void ranking_add(Ranking *ranking, size_t row, uint32_t site, Amount amount) {
    if (amount.blocks == 0) {
        return;
    }
    ranking->site_count++;
    amount_add(&ranking->total, amount);
    if (ranking->rows == NULL) {
        return;
    }
    RankingRow *sum = &ranking->rows[row];
    amount_add(&sum->amount, amount);
    if (sum->site_count++ == 0 || ranking_weight(ranking, amount) > sum->heaviest_weight) {
        sum->heaviest = site;
        sum->heaviest_weight = ranking_weight(ranking, amount);
    }
}

void ranking_close(Ranking *ranking, Arena *arena, size_t limit);

// `rank` is below `order.count`.
static inline const RankingRow *ranking_at(const Ranking *ranking, size_t rank) {
    return &ranking->rows[ranking->order.items[rank].value];
}

// What each site counts for.
typedef struct {
    Amount (*amount_of)(const void *context, uint32_t site);
    const void *context;
    bool is_by_blocks;
} Weighing;

// These open the sites of one headline: into a row for each caller, or into the largest sites.
// A lone caller may get no row.
Ranking ranking_of_callers(Headlines *headlines, uint32_t number, Weighing weighing, size_t limit);
Shortlist ranking_of_sites(const Headlines *headlines, const RankingRow *row, Weighing weighing,
                           size_t limit);
