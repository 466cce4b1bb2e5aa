#include "scan/leaks.h"

#include "core/annex.h"
#include "ledger/sites.h"
#include "report/measure.h"
#include "scan/losses.h"
#include "scan/roots.h"

// The loader keeps pointers where they cannot be seen; a named pool knows its items; a fork child
// cannot tell what its parent's other threads held; and a block may be moving.
FAST_PATH bool is_root(Block block) {
    Record record = block_record(block);
    const Pool *owner = puddle_owner(block.puddle);
    uint32_t flags = ledger_site_at(record_site(record))->flags;
    return (flags & (SITE_IS_LOADERS | SITE_IS_IGNORED)) != 0 ||
           (owner != NULL && owner->label != 0) || annex_is_ignored(record) ||
           record_is_inherited(record) || record_state(record) == SLOT_RESIZING;
}

FAST_PATH void add_if_root(Marker *marker, Puddle *puddle, size_t index, void *context) {
    (void)context;
    if ((puddle->marks[index] & MARK_STATE) != MARK_REACHABLE && is_root(block_at(puddle, index))) {
        marker->holder = holders_root(&marker->holders, ROOT_RUNTIME, 0);
        marker_add(marker, puddle, index, MARK_REACHABLE);
    }
}

static void add_if_possible(Marker *marker, Puddle *puddle, size_t index, void *context) {
    (void)context;
    if (puddle->marks[index] == MARK_POSSIBLE) {
        Record record = block_record(block_at(puddle, index));
        marker->holder = holders_elected(&marker->holders, record_tally(record));
        marker_add(marker, puddle, index, MARK_POSSIBLE);
    }
}

static uint32_t site_row_of(Capture *capture, Block block) {
    return capture_site(capture, record_site(block_record(block)));
}

static Amount amount_of(Block block) {
    return (Amount){block_size(block, block_record(block)), 1};
}

// Neighbours of one tally and kind are added up before their site is looked for.
typedef struct {
    Capture *capture;
    uint32_t tally;
    LeakKind kind;
    Amount amount;
} Streak;

static void end_streak(const Streak *streak) {
    Snapshot *snapshot = streak->capture->snapshot;
    uint32_t row =
        streak->tally != 0 ? capture_site(streak->capture, tally_at(streak->tally)->site) : 0;
    amount_add(&snapshot->process.leaks[streak->kind], streak->amount);
    if (row != 0) {
        amount_add(&snapshot->sites.rows[row].leaks[streak->kind], streak->amount);
    }
}

FAST_PATH void count_block(Marker *marker, Puddle *puddle, size_t index, void *context) {
    (void)marker;
    Streak *streak = context;
    Block block = block_at(puddle, index);
    Record record = block_record(block);
    LeakKind kind = mark_leak_kind(puddle->marks[index]);
    if (record_tally(record) != streak->tally || kind != streak->kind) {
        end_streak(streak);
        *streak = (Streak){streak->capture, record_tally(record), kind, {0}};
    }
    amount_add(&streak->amount, (Amount){block_size(block, record), 1});
}

// Most blocks are reachable, and this saves looking at their records again.
static void count_rest_as_reachable(Amount leaks[LEAK_KINDS], Amount live) {
    for (size_t kind = 0; kind < LEAK_REACHABLE; kind++) {
        amount_subtract(&live, leaks[kind]);
    }
    leaks[LEAK_REACHABLE] = live;
}

bool leaks_sort(Marker *marker, Capture *capture, const World *world, const Viewpoint *viewpoint,
                int self) {
    Snapshot *snapshot = capture->snapshot;
    if (marker->unreached != 0 && !roots_mark(marker, world, viewpoint, self, snapshot->arena)) {
        return false;
    }
    if (marker->unreached != 0) {
        marker_each_doubtful(marker, add_if_root, NULL);
        marker_finish(marker);
    }
    if (marker->unreached != 0 && marker->has_possible) {
        marker->phase = PHASE_POSSIBLE;
        marker_each_doubtful(marker, add_if_possible, NULL);
        marker_finish(marker);
    }
    if (marker->unreached != 0) {
        losses_mark(marker, snapshot->arena);
        Streak streak = {.capture = capture};
        marker_each_doubtful(marker, count_block, &streak);
        end_streak(&streak);
    }
    count_rest_as_reachable(snapshot->process.leaks, snapshot->process.live);
    for (size_t row = 1; row < snapshot->sites.count; row++) {
        count_rest_as_reachable(snapshot->sites.rows[row].leaks, snapshot->sites.rows[row].live);
    }
    holders_publish(&marker->holders, capture);
    return true;
}

typedef struct {
    Capture *capture;
    const bool *suppressed;
} Hiding;

static void add_if_suppressed(Marker *marker, Puddle *puddle, size_t index, void *context) {
    const Hiding *hiding = context;
    if (hiding->suppressed[site_row_of(hiding->capture, block_at(puddle, index))]) {
        marker_add(marker, puddle, index, puddle->marks[index] | MARK_HIDDEN);
    }
}

static void uncount_if_hidden(Marker *marker, Puddle *puddle, size_t index, void *context) {
    (void)marker;
    Capture *capture = context;
    Block block = block_at(puddle, index);
    SnapshotProcess *process = &capture->snapshot->process;
    SnapshotSite *site = &capture->snapshot->sites.rows[site_row_of(capture, block)];
    if ((puddle->marks[index] & MARK_HIDDEN) != 0 && !site->is_hidden) {
        LeakKind kind = mark_leak_kind(puddle->marks[index]);
        amount_subtract(&site->leaks[kind], amount_of(block));
        amount_subtract(&process->leaks[kind], amount_of(block));
        amount_add(&process->hidden, amount_of(block));
    }
}

void leaks_hide_held(Marker *marker, Capture *capture, const bool *suppressed) {
    if (marker->unreached != 0) {
        marker->phase = PHASE_HIDDEN;
        marker_each_doubtful(marker, add_if_suppressed, &(Hiding){capture, suppressed});
        marker_finish(marker);
        marker_each_doubtful(marker, uncount_if_hidden, capture);
    }
}
