#include "snapshot/capture_sites.h"

#include <inttypes.h>

#include "ledger/packed_stack.h"
#include "snapshot/capture_choice.h"
#include "snapshot/key_table.h"

// In a saved snapshot, minor sites that agree in this many inner frames share a row. Past half of
// the limit on such groups, further ones keep no frames.
#define GROUP_DEPTH 4
#define GROUP_LIMIT 8192

typedef struct {
    float total;
    float weight;
} Lifetimes;

typedef struct {
    Capture *capture;
    uint8_t *choices; // by the ledger's site; NULL if all are chosen
    KeyTable groups;  // without entries unless minor sites are grouped
    size_t group_count;
    size_t grouped_sites;
    Lifetimes *lifetimes; // by the snapshot's site
    size_t lifetimes_capacity;
} Summing;

static const LedgerSite *site_at(const Capture *capture, uint32_t site) {
    return ledger_row_in(capture->view, TABLE_SITES, site);
}

static uint64_t id_before_frames(const Snapshot *snapshot, const SnapshotSite *row,
                                 unsigned flags) {
    const SnapshotPool *pool = row->pool != 0 ? &snapshot->pools.rows[row->pool - 1] : NULL;
    bool has_name = pool != NULL && pool->name < snapshot->text.count;
    return site_id_before_frames(row->call, flags, snapshot_text(snapshot, row->mark),
                                 has_name ? snapshot_text(snapshot, pool->name) : NULL,
                                 has_name ? pool->item_size : 0);
}

// Adds a row without counts, whose stack is cut after `depth` frames. 0 if memory ran out.
static uint32_t add_row(Capture *capture, uint32_t site, size_t depth) {
    Snapshot *snapshot = capture->snapshot;
    const LedgerSite *from = site_at(capture, site);
    PackedStack stack = packed_stack_open(capture->view, from);
    size_t count = MIN(stack.frame_count, depth);
    unsigned flags = from->flags | (count < stack.frame_count ? SITE_IS_CUT : 0U);
    uint32_t *frames = snapshot_add_stacks(snapshot, count);
    SnapshotSite *row = frames != NULL ? snapshot_add_sites(snapshot, 1) : NULL;
    if (row == NULL) {
        return 0;
    }
    row->first_frame = (uint32_t)(frames - snapshot->stacks.rows);
    row->frame_count = (uint32_t)count;
    row->call = from->call;
    row->is_cut = (flags & SITE_IS_CUT) != 0;
    if ((flags & SITE_IS_SAMPLED) != 0) {
        row->basis = count <= 1 && row->is_cut ? BASIS_CALLER : BASIS_ESTIMATE;
    }
    row->mark = stack.mark < snapshot->text.count ? stack.mark : 0;
    row->pool = stack.pool <= snapshot->pools.count ? stack.pool : 0;
    row->mean_lifetime = UNMEASURED;
    row->id = id_before_frames(snapshot, row, flags);
    for (size_t i = 0; i < count; i++) {
        uint32_t frame = packed_stack_next_frame(&stack);
        frames[i] = frame < capture->counts[TABLE_FRAMES] ? frame : 0;
        const LedgerFrame *known =
            frames[i] != 0 ? ledger_row_in(capture->view, TABLE_FRAMES, frames[i]) : NULL;
        row->id = hash_step(row->id, known != NULL ? known->identity : 0);
    }
    return (uint32_t)(row - snapshot->sites.rows);
}

uint32_t capture_site(Capture *capture, uint32_t site) {
    if (!capture_has_row(capture, TABLE_SITES, site)) {
        return 0;
    }
    if (capture->site_rows[site] == 0) {
        capture->site_rows[site] = add_row(capture, site, DEPTH_LIMIT);
    }
    return capture->site_rows[site];
}

// Where the row of the site's group is kept, which is 0 until it has one.
static uint32_t *find_group(const Summing *summing, uint32_t site, size_t depth) {
    const LedgerSite *from = site_at(summing->capture, site);
    PackedStack stack = packed_stack_open(summing->capture->view, from);
    uint64_t hash = hash_step(hash_step(0, (uint64_t)stack.mark << 32 | stack.pool),
                              (uint64_t)from->call << 8 | from->flags | SITE_IS_CUT);
    for (size_t i = 0; i < MIN(stack.frame_count, depth); i++) {
        hash = hash_step(hash, packed_stack_next_frame(&stack));
    }
    return key_table_at(summing->groups, hash);
}

static uint32_t row_of_minor_site(Summing *summing, uint32_t site) {
    size_t depth = GROUP_DEPTH;
    uint32_t *group = find_group(summing, site, depth);
    if (*group == 0 && summing->group_count >= GROUP_LIMIT / 2) {
        depth = 0;
        group = find_group(summing, site, depth);
    }
    if (*group == 0 && summing->group_count < GROUP_LIMIT) {
        *group = add_row(summing->capture, site, depth);
        summing->group_count++;
    }
    summing->grouped_sites += *group != 0 && summing->choices[site] == SITE_MINOR;
    summing->choices[site] = SITE_FOLDED;
    return *group != 0 ? *group : capture_site(summing->capture, site);
}

static void add_sizes(SnapshotSite *site, const Tally *tally, const TallyDetail *detail) {
    uint64_t smallest = detail->smallest;
    site->largest = MAX(site->largest, detail->largest);
    if (tally->usual_count != 0) {
        smallest = MIN(smallest, tally->least_usual);
        site->largest = MAX(site->largest, (uint64_t)tally->least_usual + tally->usual_count - 1);
    }
    if (smallest != UINT64_MAX) {
        site->smallest = site->allocations != 0 ? MIN(site->smallest, smallest) : smallest;
    }
}

static void add_counts(SnapshotSite *site, const Tally *tally, const TallyDetail *detail,
                       bool has_saved_peak) {
    uint64_t live = tally->allocated - tally->freed;
    if (tally->allocations != 0) {
        add_sizes(site, tally, detail);
    }
    site->allocations += tally->allocations;
    site->allocated += tally->allocated;
    site->live.bytes += live;
    site->live.blocks += tally->allocations - tally->frees;
    site->at_peak += has_saved_peak ? tally->at_peak : live;
    site->temporary += tally->temporary;
    site->remote_frees += detail->remote_frees;
    site->grows += detail->grows;
    // Version 1 kept only the low half of `repeats`.
    site->grown_blocks += MIN((uint32_t)(tally->allocations - detail->repeats), detail->grows);
    site->moves += detail->moves;
    site->copied += detail->copied;
}

static void add_lifetimes(Summing *summing, uint32_t row, const TallyDetail *detail) {
    const Snapshot *snapshot = summing->capture->snapshot;
    Lifetimes *lifetimes =
        arena_grow(snapshot->arena, summing->lifetimes, &summing->lifetimes_capacity,
                   snapshot->sites.capacity, sizeof *lifetimes);
    if (lifetimes != NULL) {
        summing->lifetimes = lifetimes;
        lifetimes[row].total += detail->lifetime_total;
        lifetimes[row].weight += detail->lifetime_weight;
    }
}

static void add_tally(Summing *summing, const Tally *tally) {
    Capture *capture = summing->capture;
    Snapshot *snapshot = capture->snapshot;
    const LedgerHeader *header = capture->view->header;
    const TallyDetail *detail = capture_detail(capture, tally);
    uint32_t site = tally->site;
    bool is_minor = summing->choices != NULL && summing->choices[site] != SITE_CHOSEN;
    if (is_minor && summing->groups.entries == NULL) {
        capture_fold_tally(snapshot, tally, detail, &summing->choices[site]);
        return;
    }
    uint32_t row = is_minor ? row_of_minor_site(summing, site) : capture_site(capture, site);
    if (row == 0) {
        return;
    }
    bool is_at_peak = snapshot->process.live.bytes > header->peak;
    add_counts(&snapshot->sites.rows[row], tally, detail,
               !is_at_peak && tally->peak_number == header->peak_number);
    if (detail->lifetime_weight > 0) {
        add_lifetimes(summing, row, detail);
    }
    snapshot->process.stackless += site == header->stackless_site ? tally->allocations : 0;
}

static void finish_site(Snapshot *snapshot, SnapshotSite *site, Lifetimes lifetimes) {
    site->live = (Amount){at_least_zero(site->live.bytes), at_least_zero(site->live.blocks)};
    site->at_peak = at_least_zero(site->at_peak);
    float mean = lifetimes.weight > 0 ? lifetimes.total / lifetimes.weight : -1;
    site->mean_lifetime = mean >= 0 && mean < (float)INT64_MAX ? (uint64_t)mean : UNMEASURED;
    snapshot->process.temporary += site->temporary;
    if (site->pool != 0) {
        SnapshotPool *pool = &snapshot->pools.rows[site->pool - 1];
        pool->allocations += site->allocations;
        pool->live.bytes += site->live.bytes;
        pool->live.blocks += site->live.blocks;
    }
}

// Sizes the tables once, since growing them by doubling would touch twice the memory.
static void reserve_rows(const Summing *summing) {
    const Capture *capture = summing->capture;
    Snapshot *snapshot = capture->snapshot;
    const size_t spare = 64;
    size_t sites = spare + (summing->groups.entries != NULL ? GROUP_LIMIT / 2 : 0);
    size_t frames = sites * GROUP_DEPTH;
    // A fork child has no counts for the sites before its stackless one.
    for (uint32_t site = capture->view->header->stackless_site;
         capture_has_row(capture, TABLE_SITES, site); site++) {
        const LedgerSite *row = site_at(capture, site);
        bool has_mappings = row->call >= CALL_MMAP && row->call <= CALL_SBRK; // and so no tally
        if (summing->choices == NULL || summing->choices[site] == SITE_CHOSEN || has_mappings) {
            sites++;
            frames += packed_stack_open(capture->view, row).frame_count;
        }
    }
    if (snapshot_add_sites(snapshot, sites) != NULL) {
        snapshot->sites.count -= sites;
    }
    if (snapshot_add_stacks(snapshot, frames) != NULL) {
        snapshot->stacks.count -= frames;
    }
}

static void note_shortcomings(const Summing *summing) {
    Snapshot *snapshot = summing->capture->snapshot;
    if (summing->grouped_sites != 0) {
        snapshot_note(snapshot,
                      "%zu minor sites, which hold no memory, are grouped by at most %d inner "
                      "frames; raise keep_sites to keep their whole stacks",
                      summing->grouped_sites, GROUP_DEPTH);
    }
    if (snapshot->process.stackless != 0) {
        snapshot_note(snapshot,
                      "there was no room for the stacks of %" PRIu64
                      " allocations, so no suppression can match them; a lower depth makes fewer "
                      "sites",
                      snapshot->process.stackless);
    }
    if (summing->capture->view->header->lacks_details) {
        snapshot_note(snapshot, "memory ran out, so some sites lack their sizes, reallocs, "
                                "lifetimes and remote frees");
    }
}

void capture_sum_tallies(Capture *capture) {
    Snapshot *snapshot = capture->snapshot;
    Summing summing = {.capture = capture, .choices = capture_choose_sites(capture)};
    if (summing.choices != NULL && !capture_leaves_sites_out(capture)) {
        summing.groups = key_table_open(snapshot->arena, GROUP_LIMIT);
        summing.choices = summing.groups.entries != NULL ? summing.choices : NULL;
    }
    reserve_rows(&summing);
    for (size_t index = capture_first_tally(capture); index < capture->counts[TABLE_TALLIES];
         index++) {
        const Tally *tally = ledger_row_in(capture->view, TABLE_TALLIES, index);
        if (capture_has_counts(capture, tally)) {
            add_tally(&summing, tally);
        }
    }
    for (size_t row = 1; row < snapshot->sites.count; row++) {
        finish_site(snapshot, &snapshot->sites.rows[row],
                    row < summing.lifetimes_capacity ? summing.lifetimes[row] : (Lifetimes){0});
    }
    note_shortcomings(&summing);
}
