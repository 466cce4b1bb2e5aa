// The sites of each process of a run, which only the page carries: it can show one process alone.
// Stacks and names are the whole run's, and are not written again.
#include "cli/formats/json.h"

#include "snapshot/shortlist.h"

// A build may have a thousand compilers with 50,000 sites each, which no browser would open.
#define ROWS_IN_ALL 200000
#define FEWEST_ROWS 200

bool json_parts_start(JsonParts *parts, const SiteFacts *whole, size_t process_count) {
    const Snapshot *snapshot = whole->headlines.snapshot;
    *parts = (JsonParts){.whole = whole,
                         .sites = key_table_open(whole->headlines.arena, snapshot->sites.count),
                         .row_limit = MAX(ROWS_IN_ALL / process_count, FEWEST_ROWS)};
    for (uint32_t site = 1; parts->sites.entries != NULL && site < snapshot->sites.count; site++) {
        *key_table_at(parts->sites, snapshot->sites.rows[site].id) = site;
    }
    return parts->sites.entries != NULL;
}

// The process's own figures, on the stacks of the whole.
static bool make_view(Snapshot *view, uint32_t *same, const JsonParts *parts, const Snapshot *part,
                      Arena *arena) {
    const Snapshot *whole = parts->whole->headlines.snapshot;
    *view = *part;
    view->text = whole->text;
    view->modules = whole->modules;
    view->symbols = whole->symbols;
    view->frames = whole->frames;
    view->stacks = whole->stacks;
    view->sites.rows = arena_take(arena, part->sites.count, sizeof(SnapshotSite));
    for (size_t i = 1; view->sites.rows != NULL && i < part->sites.count; i++) {
        SnapshotSite *site = &view->sites.rows[i];
        *site = part->sites.rows[i];
        same[i] = *key_table_at(parts->sites, site->id);
        const SnapshotSite *merged = &whole->sites.rows[same[i]];
        site->first_frame = merged->first_frame;
        site->frame_count = merged->frame_count;
        site->mark = merged->mark;
        site->pool = merged->pool;
        site->holder += site->holder != 0 ? parts->holder_shift : 0;
    }
    return view->sites.rows != NULL;
}

// A site that no other process has needs no row of its own.
static bool is_as_in_whole(const SiteFacts *facts, uint32_t index, const SiteFacts *whole,
                           uint32_t same) {
    const SnapshotSite *site = &facts->headlines.snapshot->sites.rows[index];
    const SnapshotSite *merged = &whole->headlines.snapshot->sites.rows[same];
    return site->allocations == merged->allocations &&
           site->mappings.mapped.blocks == merged->mappings.mapped.blocks &&
           site->at_peak == merged->at_peak &&
           (facts->headlines.snapshot->process.scan != SCAN_NONE) ==
               (whole->headlines.snapshot->process.scan != SCAN_NONE) &&
           gains_share(&facts->headlines, facts->gains, index) ==
               gains_share(&whole->headlines, whole->gains, same);
}

// Its largest share of any measure. What is lost comes before all else.
static uint64_t importance(const Snapshot *snapshot, const SnapshotSite *site) {
    const double scale = 1e12;
    double most = 0;
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        double total = (double)MAX(measure_of_process(snapshot, measure), 1);
        double share = MIN((double)measure_of_site(site, measure) / total, 1);
        most = MAX(most, share + (measure == MEASURE_LOST && share > 0));
    }
    return (uint64_t)(most * scale) + 1;
}

static void write_sites(JsonStream *stream, const JsonParts *parts, SiteFacts *facts,
                        const uint32_t *same) {
    const Snapshot *view = facts->headlines.snapshot;
    Shortlist own =
        shortlist_open(facts->headlines.arena, MIN(parts->row_limit, view->sites.count));
    json_t *unchanged = json_array();
    for (uint32_t site = 1; site < view->sites.count; site++) {
        if (same[site] != 0 && is_as_in_whole(facts, site, parts->whole, same[site])) {
            unchanged = value_append(unchanged, json_integer(same[site] - 1));
        } else if (same[site] != 0) {
            shortlist_offer(&own, importance(view, &view->sites.rows[site]), site, (Amount){0});
        }
    }
    shortlist_close(&own);
    stream_members(stream, JSON_FIELDS({"sites_of_whole", unchanged},
                                       {"sites_left_out", value_figure(own.offered - own.count)}));
    stream_open(stream, "sites", '[');
    for (size_t i = 0; i < own.count; i++) {
        json_write_site(stream, facts, (uint32_t)own.items[i].value, SITE_FIGURES_ONLY);
    }
    stream_close(stream, ']');
}

void json_write_part(JsonStream *stream, JsonParts *parts, const Snapshot *part) {
    Arena arena = {0};
    Snapshot view;
    SiteFacts facts;
    uint32_t *same = arena_take(&arena, part->sites.count, sizeof *same);
    if (same != NULL && make_view(&view, same, parts, part, &arena) &&
        headlines_open_part(&facts.headlines, &parts->whole->headlines, &view, same, &arena) &&
        site_facts_finish(&facts)) {
        json_write_findings(stream, part, &facts);
        write_sites(stream, parts, &facts, same);
    }
    // Merging lays the processes' holders end to end.
    parts->holder_shift +=
        part->process.unmeasured_reason == 0 ? (uint32_t)part->holders.count - 1 : 0;
    stream->output->arena.exhausted |= arena.exhausted;
    arena_release(&arena);
}
