#include "snapshot/marks.h"

#include <string.h>

#include "base/numbers.h"
#include "base/sort.h"

// Equal marks need not share a text, so sites are brought together by the text's hash.
static size_t order_by_mark(const Snapshot *snapshot, Ranked *order) {
    size_t count = 0;
    for (size_t i = 0; i < snapshot->sites.count; i++) {
        const SnapshotSite *site = &snapshot->sites.rows[i];
        if (site_has_figures(site)) {
            order[count++] = (Ranked){hash_text(0, snapshot_text(snapshot, site->mark)), i};
        }
    }
    sort_ascending(order, count);
    return count;
}

static void add_site(MarkTotal *total, const SnapshotSite *site) {
    total->mark = site->mark;
    total->site_count++;
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        total->measures[measure] += measure_of_site(site, measure);
    }
}

MarkTotal *marks_sum(const Snapshot *snapshot, Arena *arena, size_t *count) {
    *count = 0;
    Ranked *order = arena_take(arena, snapshot->sites.count, sizeof *order);
    MarkTotal *totals = arena_take(arena, snapshot->sites.count, sizeof *totals);
    if (order == NULL || totals == NULL) {
        return NULL;
    }
    size_t site_count = order_by_mark(snapshot, order);
    size_t marks = 0;
    for (size_t i = 0; i < site_count; i++) {
        const SnapshotSite *site = &snapshot->sites.rows[order[i].value];
        marks += marks == 0 || strcmp(snapshot_text(snapshot, totals[marks - 1].mark),
                                      snapshot_text(snapshot, site->mark)) != 0;
        add_site(&totals[marks - 1], site);
    }

    MarkTotal *sorted = arena_take(arena, marks, sizeof *sorted);
    if (sorted == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < marks; i++) {
        order[i] = (Ranked){totals[i].measures[MEASURE_LIVE], i};
    }
    sort_descending(order, marks);
    for (size_t i = 0; i < marks; i++) {
        sorted[i] = totals[order[i].value];
    }
    *count = marks;
    return sorted;
}
