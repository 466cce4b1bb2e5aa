#include "snapshot/capture_choice.h"

#include "base/sort.h"
#include "snapshot/measure.h"

#define FEW_TALLIES 2048
#define BUSIEST 128 // by each measure

enum { BY_CALLS, BY_TEMPORARIES, BY_GROWTH, RANKINGS };

uint8_t *capture_choose_sites(const Capture *capture, size_t first, size_t past) {
    size_t site_count = capture->counts[TABLE_SITES];
    uint8_t *choices = past - first > FEW_TALLIES && capture->is_only_for_text
                           ? arena_take(capture->snapshot->arena, site_count, 1)
                           : NULL;
    if (choices == NULL) {
        return NULL;
    }
    Ranked busiest[RANKINGS][BUSIEST];
    size_t counts[RANKINGS] = {0};
    for (size_t index = first; index < past; index++) {
        const Tally *tally = ledger_row_in(capture->view, TABLE_TALLIES, index);
        const uint64_t keys[RANKINGS] = {tally->allocations, tally->temporary, tally->grows};
        if (tally->site >= site_count) {
            continue;
        }
        if (tally->allocations != tally->frees || tally->site == SITE_STACKLESS ||
            (tally->at_peak != 0 && tally->peak_number == capture->view->header->peak_number)) {
            choices[tally->site] = SITE_CHOSEN;
        }
        for (size_t by = 0; by < RANKINGS; by++) {
            if (counts[by] < BUSIEST || keys[by] > busiest[by][BUSIEST - 1].key) {
                counts[by] =
                    keep_largest(busiest[by], counts[by], BUSIEST, (Ranked){keys[by], tally->site});
            }
        }
    }
    for (size_t by = 0; by < RANKINGS; by++) {
        for (size_t i = 0; i < counts[by]; i++) {
            choices[busiest[by][i].value] = SITE_CHOSEN;
        }
    }
    return choices;
}

void capture_fold_tally(Snapshot *snapshot, const Tally *tally, uint8_t *choice) {
    snapshot->process.temporary += tally->temporary;
    amount_add(&snapshot->folded.calls, (Amount){tally->allocated, tally->allocations});
    amount_add(&snapshot->folded.growth, (Amount){tally->copied, tally->grows});
    if (*choice == SITE_MINOR) {
        *choice = SITE_FOLDED;
        snapshot->folded.sites++;
    }
    if (*choice == SITE_FOLDED && tally->grows != 0) {
        *choice = SITE_FOLDED_WITH_GROWTH;
        snapshot->folded.growing_sites++;
    }
}
