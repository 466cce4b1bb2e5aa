#include "snapshot/capture_choice.h"

#include "base/sort.h"
#include "snapshot/measure.h"

#define FEW_TALLIES 2048 // for a snapshot that is only printed
#define BUSIEST 128      // by each ranking
#define MAGNITUDES 64

enum { BY_CALLS, BY_BYTES, BY_TEMPORARIES, BY_GROWTH, RANKINGS };

typedef struct {
    Ranked busiest[BUSIEST];
    size_t count;
} Ranking;

// How many tallies have a count of each power of two.
typedef struct {
    size_t tallies[MAGNITUDES];
} Histogram;

static bool holds_memory(const Capture *capture, const Tally *tally) {
    return tally->allocations != tally->frees ||
           (tally->at_peak != 0 && tally->peak_number == capture->view->header->peak_number);
}

FAST_PATH void offer(Ranking *ranking, uint64_t key, uint32_t site) {
    if (key > ranking->busiest[BUSIEST - 1].key) {
        ranking->count =
            keep_largest(ranking->busiest, ranking->count, BUSIEST, (Ranked){key, site});
    }
}

// The least count that no more than `limit` tallies reach.
static uint64_t threshold(const Histogram *histogram, size_t limit) {
    size_t reached = 0;
    for (size_t magnitude = MAGNITUDES; magnitude-- > 0;) {
        reached += histogram->tallies[magnitude];
        if (reached > limit) {
            return magnitude + 1 < MAGNITUDES ? (uint64_t)2 << magnitude : UINT64_MAX;
        }
    }
    return 0;
}

static void choose_from_thresholds(const Capture *capture, uint8_t *choices, uint64_t calls,
                                   uint64_t bytes) {
    for (size_t index = capture_first_tally(capture); index < capture->counts[TABLE_TALLIES];
         index++) {
        const Tally *tally = ledger_row_in(capture->view, TABLE_TALLIES, index);
        if (capture_has_counts(capture, tally) &&
            (tally->allocations >= calls || tally->allocated >= bytes)) {
            choices[tally->site] = SITE_CHOSEN;
        }
    }
}

uint8_t *capture_choose_sites(const Capture *capture) {
    size_t first = capture_first_tally(capture);
    size_t past = capture->counts[TABLE_TALLIES];
    size_t few = capture_leaves_sites_out(capture) ? FEW_TALLIES : capture->keep_sites;
    size_t site_count = capture->counts[TABLE_SITES];
    uint8_t *choices = few != 0 && past > first + few && site_count > few
                           ? arena_take(capture->snapshot->arena, site_count, 1)
                           : NULL;
    if (choices == NULL) {
        return NULL;
    }
    Ranking rankings[RANKINGS] = {0};
    Histogram calls = {0};
    Histogram bytes = {0};
    for (size_t index = first; index < past; index++) {
        const Tally *tally = ledger_row_in(capture->view, TABLE_TALLIES, index);
        if (!capture_has_counts(capture, tally)) {
            continue;
        }
        if (holds_memory(capture, tally) || tally->site == capture->view->header->stackless_site) {
            choices[tally->site] = SITE_CHOSEN;
        }
        offer(&rankings[BY_CALLS], tally->allocations, tally->site);
        offer(&rankings[BY_BYTES], tally->allocated, tally->site);
        offer(&rankings[BY_TEMPORARIES], tally->temporary, tally->site);
        offer(&rankings[BY_GROWTH], capture_detail(capture, tally)->grows, tally->site);
        calls.tallies[floor_log2(tally->allocations | 1)]++;
        bytes.tallies[floor_log2(tally->allocated | 1)]++;
    }
    for (const Ranking *ranking = rankings; ranking < rankings + RANKINGS; ranking++) {
        for (size_t i = 0; i < ranking->count; i++) {
            choices[ranking->busiest[i].value] = SITE_CHOSEN;
        }
    }
    if (!capture_leaves_sites_out(capture)) {
        choose_from_thresholds(capture, choices, threshold(&calls, few / 2),
                               threshold(&bytes, few / 2));
    }
    return choices;
}

void capture_fold_tally(Snapshot *snapshot, const Tally *tally, const TallyDetail *detail,
                        uint8_t *choice) {
    snapshot->process.temporary += tally->temporary;
    amount_add(&snapshot->folded.calls, (Amount){tally->allocated, tally->allocations});
    amount_add(&snapshot->folded.growth, (Amount){detail->copied, detail->grows});
    if (*choice == SITE_MINOR) {
        *choice = SITE_FOLDED;
        snapshot->folded.sites++;
    }
    if (*choice == SITE_FOLDED && detail->grows != 0) {
        *choice = SITE_FOLDED_WITH_GROWTH;
        snapshot->folded.growing_sites++;
    }
}
