#include "snapshot/estimates.h"

#include "base/compiler.h"
#include "snapshot/capture_sites.h"
#include "snapshot/figures.h"
#include "snapshot/key_table.h"
#include "snapshot/measure.h"

typedef struct {
    uint32_t caller;   // the row that has the rest of this one's caller, or 0
    double stands_for; // a sample: how many unsampled bytes each of its own stands for
    double weight;     // a caller: the sum of its samples' weights
} Row;

typedef struct {
    Snapshot *snapshot;
    SnapshotSite *sites;
    Row *rows;
    double gap;
} Spread;

static uint64_t caller_key(const Snapshot *snapshot, const SnapshotSite *site) {
    uint64_t frame = site->frame_count != 0 ? snapshot->stacks.rows[site->first_frame] : 0;
    return hash_step(hash_step(0, frame << 32 | site->call),
                     (uint64_t)site->mark << 32 | site->pool);
}

#define EACH_SITE(spread, site)                                                                    \
    for (uint32_t site = 1; (site) < (spread)->snapshot->sites.count; (site)++)

static void find_callers(const Spread *spread, KeyTable table) {
    EACH_SITE(spread, site) {
        const SnapshotSite *row = &spread->sites[site];
        if (row->basis == BASIS_CALLER && row->live.blocks + row->allocations != 0) {
            *key_table_at(table, caller_key(spread->snapshot, row)) = site;
        }
    }
    EACH_SITE(spread, site) {
        if (spread->sites[site].basis != BASIS_CALLER) {
            spread->rows[site].caller =
                *key_table_at(table, caller_key(spread->snapshot, &spread->sites[site]));
        }
    }
}

static uint64_t *figure_at(SnapshotSite *site, size_t offset) {
    return (uint64_t *)((char *)site + offset);
}

// A block is sampled with a chance of its size over the gap, so each stands for `gap` bytes.
static void weigh(const Spread *spread, size_t blocks_at, size_t bytes_at) {
    EACH_SITE(spread, site) {
        SnapshotSite *row = &spread->sites[site];
        double bytes = (double)*figure_at(row, bytes_at);
        bool counts = row->basis == BASIS_ESTIMATE && spread->rows[site].caller != 0 && bytes > 0;
        spread->rows[site].stands_for =
            counts ? MAX(((double)*figure_at(row, blocks_at) * spread->gap / bytes) - 1, 0) : 0;
    }
}

static void move_figure(SnapshotSite *from, SnapshotSite *to, size_t offset, uint64_t amount) {
    amount = MIN(amount, *figure_at(from, offset));
    *figure_at(from, offset) -= amount;
    *figure_at(to, offset) += amount;
}

// Moves one figure from the callers to their samples, and as much of the figure at `sum_at`, which
// includes it, unless that is 0. A caller keeps a figure of which no sample has any.
static void share_out(const Spread *spread, size_t offset, size_t sum_at) {
    EACH_SITE(spread, site) {
        spread->rows[site].weight = 0;
    }
    EACH_SITE(spread, site) {
        const Row *row = &spread->rows[site];
        spread->rows[row->caller].weight +=
            row->stands_for * (double)*figure_at(&spread->sites[site], offset);
    }
    EACH_SITE(spread, site) {
        SnapshotSite *sample = &spread->sites[site];
        uint32_t caller = spread->rows[site].caller;
        double weight = spread->rows[site].stands_for * (double)*figure_at(sample, offset);
        if (weight > 0) {
            double *weight_left = &spread->rows[caller].weight;
            uint64_t left = *figure_at(&spread->sites[caller], offset);
            bool is_last = *weight_left - weight < 0.5; // every weight is about 1 or more
            uint64_t share =
                is_last ? left : (uint64_t)(((double)left * weight / *weight_left) + 0.5);
            *weight_left -= weight;
            move_figure(&spread->sites[caller], sample, offset, share);
            if (sum_at != 0) {
                move_figure(&spread->sites[caller], sample, sum_at, share);
            }
        }
    }
}

#define AT(field) offsetof(SnapshotSite, field)
#define BLOCKS_OF(amount_at) ((amount_at) + offsetof(Amount, blocks))
#define BYTES_OF(amount_at) ((amount_at) + offsetof(Amount, bytes))

static void share_live_blocks(const Spread *spread) {
    bool is_scanned = spread->snapshot->process.scan != SCAN_NONE;
    for (size_t kind = 0; kind < (is_scanned ? LEAK_KINDS : 1); kind++) {
        size_t amount_at = is_scanned ? AT(leaks) + (kind * sizeof(Amount)) : AT(live);
        weigh(spread, BLOCKS_OF(amount_at), BYTES_OF(amount_at));
        share_out(spread, BLOCKS_OF(amount_at), is_scanned ? AT(live.blocks) : 0);
        share_out(spread, BYTES_OF(amount_at), is_scanned ? AT(live.bytes) : 0);
    }
}

// Live and freed blocks are shared out apart, so that no stack holds more than it allocated.
static void share_figures(const Spread *spread) {
    static const size_t others[] = {AT(at_peak), AT(gained),       AT(temporary), AT(remote_frees),
                                    AT(grows),   AT(grown_blocks), AT(moves),     AT(copied)};
    weigh(spread, AT(allocations), AT(allocated));
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        share_out(spread, others[i], 0);
    }
    EACH_SITE(spread, site) {
        SnapshotSite *row = &spread->sites[site];
        row->allocations = at_least_zero(row->allocations - row->live.blocks);
        row->allocated = at_least_zero(row->allocated - row->live.bytes);
    }
    weigh(spread, AT(allocations), AT(allocated));
    share_out(spread, AT(allocations), 0);
    share_out(spread, AT(allocated), 0);
    share_live_blocks(spread);
    EACH_SITE(spread, site) {
        spread->sites[site].allocations += spread->sites[site].live.blocks;
        spread->sites[site].allocated += spread->sites[site].live.bytes;
    }
}

// The twin stays as a bare stack, since errors and holders may refer to it.
static void absorb_twin(SnapshotSite *site, SnapshotSite *twin) {
    site_add_counters(site, twin);
    site->at_peak += twin->at_peak;
    site->holder = twin->leaks[LEAK_REACHABLE].bytes > site->leaks[LEAK_REACHABLE].bytes
                       ? twin->holder
                       : site->holder;
    for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
        amount_add(&site->leaks[kind], twin->leaks[kind]);
    }
    *twin = (SnapshotSite){.id = twin->id,
                           .first_frame = twin->first_frame,
                           .frame_count = twin->frame_count,
                           .call = twin->call,
                           .is_cut = twin->is_cut,
                           .mark = twin->mark,
                           .pool = twin->pool,
                           .mean_lifetime = UNMEASURED,
                           .basis = BASIS_ESTIMATE};
}

// First and large blocks got their stacks for certain, and so have rows apart from the sample's.
// Such a row is exact only if its caller has no other blocks.
static void join_certain_blocks(const Spread *spread, KeyTable table) {
    EACH_SITE(spread, site) {
        if (spread->sites[site].basis != BASIS_EXACT) {
            *key_table_at(table, spread->sites[site].id) = site;
        }
    }
    EACH_SITE(spread, site) {
        SnapshotSite *row = &spread->sites[site];
        uint32_t sample = row->basis == BASIS_EXACT ? *key_table_at(table, row->id) : 0;
        if (sample != 0) {
            absorb_twin(&spread->sites[sample], row);
        } else if (spread->rows[site].caller != 0) {
            row->basis = BASIS_ESTIMATE;
        }
    }
}

// What a lost block owns was counted between rows whose figures have now moved.
static void keep_exact_ownerships(Snapshot *snapshot) {
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->ownerships.count; i++) {
        SnapshotOwnership row = snapshot->ownerships.rows[i];
        if (snapshot->sites.rows[row.owner].basis == BASIS_EXACT &&
            snapshot->sites.rows[row.site].basis == BASIS_EXACT) {
            snapshot->ownerships.rows[kept++] = row;
        }
    }
    snapshot->ownerships.count = kept;
}

void estimates_spread(Snapshot *snapshot, uint64_t gap) {
    size_t count = snapshot->sites.count;
    Spread spread = {snapshot, snapshot->sites.rows,
                     arena_take(snapshot->arena, count, sizeof(Row)), (double)gap};
    KeyTable table = key_table_open(snapshot->arena, 2 * count); // by caller, and by id
    if (spread.rows == NULL || table.entries == NULL) {
        snapshot_note(snapshot, "memory ran out, so each stack has only its sampled blocks");
        return;
    }
    find_callers(&spread, table);
    share_figures(&spread);
    join_certain_blocks(&spread, table);
    keep_exact_ownerships(snapshot);
    snapshot_note(
        snapshot,
        "mode=watch checks no walls and no freed blocks. Totals and each caller's sum are "
        "exact; figures for a stack are estimates, from one block in every %s",
        figure_bytes(gap).text);
}
