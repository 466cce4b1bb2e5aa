#include "snapshot/site_lists.h"

#include "base/numbers.h"

// The last three are tables, in which several sites may come to share a row.
static const uint8_t USUAL_LIMITS[LIST_KINDS] = {
    [LIST_LOST] = 20,   [LIST_INDIRECT] = 5,  [LIST_POSSIBLE] = 3,
    [LIST_GROWING] = 5, [LIST_UNSCANNED] = 5, [LIST_HELD] = 3,
    [LIST_PEAK] = 24,   [LIST_BUSY] = 32,     [LIST_REALLOC] = 8,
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

static inline Amount amount_in(const Snapshot *snapshot, const SnapshotSite *site, ListKind list) {
    Amount amount = site_leaks(site, LEAK_INDIRECT);
    switch (list) {
    case LIST_LOST:
        amount_add(&amount, site_leaks(site, LEAK_LOST));
        return amount;
    case LIST_INDIRECT:
        return amount;
    case LIST_POSSIBLE:
        return site_leaks(site, LEAK_POSSIBLE);
    case LIST_GROWING:
        amount = site_leaks(site, LEAK_POSSIBLE);
        amount_add(&amount, site->leaks[LEAK_REACHABLE]);
        amount_add(&amount, unscanned(&snapshot->process, site));
        return snapshot->process.scan != SCAN_NONE ? amount : site->live;
    case LIST_UNSCANNED:
        return unscanned(&snapshot->process, site);
    case LIST_HELD:
        return site->leaks[LEAK_REACHABLE];
    case LIST_PEAK:
        return (Amount){site->at_peak, site->at_peak != 0};
    case LIST_BUSY:
        return (Amount){site->allocated, site->allocations};
    default:
        return (Amount){site->copied, site->grows};
    }
}

Amount site_lists_amount(const Snapshot *snapshot, const SnapshotSite *site, ListKind list) {
    return amount_in(snapshot, site, list);
}

FAST_PATH void offer(SiteLists *chosen, const Snapshot *snapshot, uint32_t site, ListKind list) {
    Amount amount = amount_in(snapshot, &snapshot->sites.rows[site], list);
    if (amount.blocks != 0) {
        bool by_count = list == LIST_BUSY || list == LIST_REALLOC;
        uint64_t key = by_count ? amount.blocks : amount.bytes + 1; // empty blocks leak too
        shortlist_offer(&chosen->lists[list], key, site, amount);
    }
}

static void offer_live_blocks(SiteLists *chosen, const Snapshot *snapshot, uint32_t index) {
    const SnapshotSite *site = &snapshot->sites.rows[index];
    bool grew = site->rising_time != 0 && site_grew_steadily(snapshot, site);
    if (snapshot->process.scan != SCAN_NONE) {
        offer(chosen, snapshot, index,
              site->leaks[LEAK_LOST].blocks != 0 ? LIST_LOST : LIST_INDIRECT);
        if (!grew) {
            offer(chosen, snapshot, index, LIST_POSSIBLE);
            offer(chosen, snapshot, index, LIST_HELD);
        }
    }
    offer(chosen, snapshot, index, grew ? LIST_GROWING : LIST_UNSCANNED);
}

void site_lists_choose(SiteLists *chosen, const Snapshot *snapshot, Arena *arena, size_t limit) {
    size_t site_count = 0;
    if (measure_missing_reason(snapshot, MEASURE_LIVE) == NULL) {
        site_count = snapshot->sites.count;
    }
    for (ListKind list = 0; list < LIST_KINDS; list++) {
        size_t length = limit != 0 ? limit : USUAL_LIMITS[list];
        chosen->lists[list] = shortlist_open(arena, MIN(length, site_count));
    }
    chosen->advice_count = 0;
    for (uint32_t site = 0; site < site_count; site++) {
        offer_live_blocks(chosen, snapshot, site);
        offer(chosen, snapshot, site, LIST_PEAK);
        offer(chosen, snapshot, site, LIST_BUSY);
        offer(chosen, snapshot, site, LIST_REALLOC);
        chosen->advice_count =
            advice_consider(snapshot, site, chosen->advice, chosen->advice_count);
    }
    chosen->lists[LIST_BUSY].offered += snapshot->folded.sites;
    amount_add(&chosen->lists[LIST_BUSY].total, snapshot->folded.calls);
    chosen->lists[LIST_REALLOC].offered += snapshot->folded.growing_sites;
    amount_add(&chosen->lists[LIST_REALLOC].total, snapshot->folded.growth);
    for (ListKind list = 0; list < LIST_KINDS; list++) {
        shortlist_close(&chosen->lists[list]);
    }
}
