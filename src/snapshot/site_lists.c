#include "snapshot/site_lists.h"

#include "base/numbers.h"

static const uint8_t USUAL_LIMITS[LIST_KINDS] = {
    [LIST_LOST] = 20,     [LIST_INDIRECT] = 5, [LIST_POSSIBLE] = 3,     [LIST_GROWING] = 5,
    [LIST_UNSCANNED] = 5, [LIST_HELD] = 3,     [LIST_UNREFERENCED] = 5, [LIST_MAPPED] = 5,
    [LIST_PEAK] = 8,      [LIST_BUSY] = 8,     [LIST_REALLOC] = 3,
};

// In a merged run, some processes may have been scanned and others not.
static Amount unscanned(const SnapshotProcess *process, const SnapshotSite *site) {
    if (process->scan == SCAN_NONE) {
        return site->live;
    }
    uint64_t sorted = process->hidden.blocks;
    Amount rest = site->live;
    for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
        sorted += process->leaks[kind].blocks;
        amount_subtract(&rest, site->leaks[kind]);
    }
    return process->scan == SCAN_PARTIAL && sorted < process->live.blocks ? rest : (Amount){0};
}

Amount site_lists_growth(const Snapshot *snapshot, const SnapshotSite *site, uint64_t gained) {
    const SnapshotProcess *process = &snapshot->process;
    Amount kept = site_leaks(site, LEAK_POSSIBLE);
    amount_add(&kept, site->leaks[LEAK_REACHABLE]);
    amount_add(&kept, unscanned(process, site));
    bool is_scanned = process->scan != SCAN_NONE && site->live.blocks != 0 &&
                      !gain_may_have_ended_with_python(snapshot, site);
    kept = is_scanned ? kept : gain_holding(snapshot, site);
    return (Amount){MIN(gained, kept.bytes), kept.blocks};
}

// `gained` is the site's share of its headline's gain.
FAST_PATH Amount amount_in(const SiteLists *chosen, uint32_t index, ListKind list,
                           uint64_t gained) {
    const SnapshotProcess *process = &chosen->headlines.snapshot->process;
    const SnapshotSite *site = &chosen->headlines.snapshot->sites.rows[index];
    const Amount none = {0};
    bool has_scan = process->scan != SCAN_NONE;
    bool has_lost = site_leaks(site, LEAK_LOST).blocks != 0;
    switch (list) {
    case LIST_LOST:
        return has_scan && has_lost ? credits_of(&chosen->credits, index) : none;
    case LIST_INDIRECT:
        return has_scan && !has_lost ? site_leaks(site, LEAK_INDIRECT) : none;
    case LIST_POSSIBLE:
        return has_scan && gained == 0 ? site_leaks(site, LEAK_POSSIBLE) : none;
    case LIST_GROWING:
        return gained != 0 ? site_lists_growth(chosen->headlines.snapshot, site, gained) : none;
    case LIST_UNSCANNED:
        return process->scan != SCAN_COMPLETE && gained == 0 ? unscanned(process, site) : none;
    case LIST_HELD:
        return has_scan && gained == 0 ? site->leaks[LEAK_REACHABLE] : none;
    case LIST_UNREFERENCED:
        return site->mappings.unreferenced;
    case LIST_MAPPED:
        return site->mappings.unreferenced.blocks == 0 ? site->mappings.mapped : none;
    case LIST_PEAK:
        return (Amount){site->at_peak, site->at_peak != 0};
    case LIST_BUSY:
        return (Amount){site->allocated, site->allocations};
    default:
        return (Amount){site->copied, site->grows};
    }
}

Amount site_lists_amount(const SiteLists *chosen, uint32_t site, ListKind list) {
    uint64_t gained = list < LIST_PEAK ? gains_share(&chosen->headlines, chosen->gains, site) : 0;
    return amount_in(chosen, site, list, gained);
}

bool site_lists_choose(SiteLists *chosen, const Snapshot *snapshot, Arena *arena, size_t limit) {
    Headlines *headlines = &chosen->headlines;
    chosen->gains = headlines_open(headlines, snapshot, arena) ? gains_find(headlines) : NULL;
    if (chosen->gains == NULL) {
        return false;
    }
    chosen->credits = credits_open(snapshot, arena);
    for (ListKind list = 0; list < LIST_KINDS; list++) {
        chosen->lists[list] = ranking_open(arena, headlines->count, list >= LIST_BUSY);
    }
    bool has_sites = measure_missing_reason(snapshot, MEASURE_LIVE) == NULL;
    for (uint32_t site = 0; site < snapshot->sites.count; site++) {
        if (!has_sites && snapshot->sites.rows[site].mappings.mapped.blocks == 0) {
            continue;
        }
        uint64_t gained = gains_share(headlines, chosen->gains, site);
#pragma GCC unroll 11
        for (ListKind list = 0; list < LIST_KINDS; list++) {
            ranking_add(&chosen->lists[list], headlines->numbers[site], site,
                        amount_in(chosen, site, list, gained));
        }
    }
    chosen->lists[LIST_BUSY].site_count += snapshot->folded.sites;
    amount_add(&chosen->lists[LIST_BUSY].total, snapshot->folded.calls);
    chosen->lists[LIST_REALLOC].site_count += snapshot->folded.growing_sites;
    amount_add(&chosen->lists[LIST_REALLOC].total, snapshot->folded.growth);
    for (ListKind list = 0; list < LIST_KINDS; list++) {
        ranking_close(&chosen->lists[list], arena, limit != 0 ? limit : USUAL_LIMITS[list]);
    }
    return true;
}

typedef struct {
    const SiteLists *chosen;
    ListKind list;
} ListChoice;

static Amount amount_of_choice(const void *context, uint32_t site) {
    const ListChoice *choice = context;
    return site_lists_amount(choice->chosen, site, choice->list);
}

Ranking site_lists_callers(SiteLists *chosen, ListKind list, const RankingRow *row, size_t limit) {
    Weighing weighing = {amount_of_choice, &(ListChoice){chosen, list},
                         chosen->lists[list].is_by_blocks};
    return ranking_of_callers(&chosen->headlines, chosen->headlines.numbers[row->heaviest],
                              weighing, limit);
}

Shortlist site_lists_sites(const SiteLists *chosen, ListKind list, const RankingRow *row,
                           size_t limit) {
    Weighing weighing = {amount_of_choice, &(ListChoice){chosen, list},
                         chosen->lists[list].is_by_blocks};
    return ranking_of_sites(&chosen->headlines, row, weighing, limit);
}
