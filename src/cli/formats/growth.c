#include "cli/formats/growth.h"

#include <stdlib.h>

#include "base/sort.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef struct {
    Ranked *sites; // key: the id; value: the index
    size_t count;
} SiteList;

static int lowest_id_first(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    return a->key != b->key ? ORDER(a->key, b->key) : ORDER(a->value, b->value);
}

static int most_growth_first(const void *left, const void *right) {
    const SiteGrowth *a = left;
    const SiteGrowth *b = right;
    if (a->change != b->change) {
        return ORDER(b->change, a->change);
    }
    if (a->blocks != b->blocks) {
        return ORDER(b->blocks, a->blocks);
    }
    return a->after != b->after ? ORDER(a->after, b->after) : ORDER(a->before, b->before);
}

static bool list_sites(SiteList *list, Arena *arena, const Snapshot *snapshot) {
    list->sites = arena_take(arena, snapshot->sites.count, sizeof(Ranked));
    if (list->sites == NULL) {
        return false;
    }
    for (size_t index = 1; index < snapshot->sites.count; index++) {
        const SnapshotSite *site = &snapshot->sites.rows[index];
        if (site_has_figures(site)) {
            list->sites[list->count++] = (Ranked){site->id, index};
        }
    }
    return true;
}

static bool match_sites(Growth *growth, Arena *arena, const Snapshot *before, const Snapshot *after,
                        Measure measure) {
    SiteList earlier = {0};
    SiteList later = {0};
    if ((before != NULL && !list_sites(&earlier, arena, before)) ||
        !list_sites(&later, arena, after)) {
        return false;
    }
    if (earlier.count != 0) {
        qsort(earlier.sites, earlier.count, sizeof(Ranked), lowest_id_first);
        qsort(later.sites, later.count, sizeof(Ranked), lowest_id_first);
    }
    *growth =
        (Growth){.measure = measure,
                 .sites = arena_take(arena, earlier.count + later.count + 1, sizeof(SiteGrowth))};
    if (growth->sites == NULL) {
        return false;
    }
    for (size_t i = 0, j = 0; i < earlier.count || j < later.count;) {
        bool in_earlier =
            i < earlier.count && (j == later.count || earlier.sites[i].key <= later.sites[j].key);
        bool in_later =
            j < later.count && (i == earlier.count || later.sites[j].key <= earlier.sites[i].key);
        SiteGrowth *site = &growth->sites[growth->count++];
        site->before = in_earlier ? (uint32_t)earlier.sites[i++].value : 0;
        site->after = in_later ? (uint32_t)later.sites[j++].value : 0;
        Amount from =
            in_earlier ? measure_amount(&before->sites.rows[site->before], measure) : (Amount){0};
        Amount to = measure_amount(&after->sites.rows[site->after], measure);
        site->bytes = (int64_t)(to.bytes - from.bytes);
        site->blocks = (int64_t)(to.blocks - from.blocks);
        site->change = measure_is_bytes(measure) ? site->bytes : site->blocks;
    }
    return true;
}

bool growth_match(Growth *growth, Arena *arena, const Snapshot *before, const Snapshot *after) {
    return match_sites(growth, arena, before, after, MEASURE_LIVE);
}

bool growth_compare(Growth *growth, Arena *arena, const Snapshot *before, const Snapshot *after,
                    Measure measure) {
    if (!match_sites(growth, arena, before, after, measure)) {
        return false;
    }
    qsort(growth->sites, growth->count, sizeof(SiteGrowth), most_growth_first);
    return true;
}

int64_t growth_of_measure(const SiteGrowth *site, const Snapshot *before, const Snapshot *after,
                          Measure measure) {
    uint64_t from = site->before ? measure_of_site(&before->sites.rows[site->before], measure) : 0;
    return (int64_t)(measure_of_site(&after->sites.rows[site->after], measure) - from);
}
