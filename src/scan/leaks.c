#include "scan/leaks.h"

#include "core/record_extension.h"
#include "ledger/sites.h"
#include "scan/cpython_objects.h"
#include "scan/losses.h"
#include "scan/owners.h"
#include "scan/php_values.h"
#include "scan/roots.h"
#include "scan/wills.h"
#include "snapshot/measure.h"

FAST_PATH bool is_an_ancestors(const Scanner *scanner, Record record) {
    return record_tally(record) < scanner->first_answered_tally ||
           (record_is_inherited(record) && wills_mention(record_site(record)));
}

FAST_PATH bool is_kept_by_runtime(const Scanner *scanner, ScannedBlock block) {
    return cpython_object_is_immortal(scanner->space, block.start, block.size) ||
           php_value_is_left_by_cycle(scanner->space, block.start, block.size);
}

// The loader keeps pointers where they cannot be seen; a named pool knows its items; another
// process may answer for the block; a block may be moving; and a runtime drops some on purpose.
FAST_PATH bool is_root(const Scanner *scanner, Puddle *puddle, size_t index) {
    ScannedBlock block = scanner_block(scanner, puddle, index);
    Record record = block.record;
    const Pool *owner = puddle_owner(puddle);
    uint32_t flags = ledger_site_at(record_site(record))->flags;
    return (flags & (SITE_IS_LOADERS | SITE_IS_IGNORED)) != 0 ||
           (owner != NULL && owner->label != 0) || extension_is_ignored(record) ||
           (scanner_is_of_items(scanner, puddle) && scanner->items.list[index].is_ignored) ||
           is_an_ancestors(scanner, record) || record_state(record) == SLOT_RESIZING ||
           is_kept_by_runtime(scanner, block);
}

FAST_PATH void add_if_root(Scanner *scanner, Puddle *puddle, size_t index, void *context) {
    (void)context;
    if ((puddle->reach[index] & REACH_STATE) != REACH_REACHABLE &&
        is_root(scanner, puddle, index)) {
        scanner->holder = holders_root(&scanner->holders, ROOT_RUNTIME, 0);
        scanner_add(scanner, puddle, index, REACH_REACHABLE);
    }
}

static void add_if_possible(Scanner *scanner, Puddle *puddle, size_t index, void *context) {
    (void)context;
    if (puddle->reach[index] == REACH_POSSIBLE) {
        Record record = scanner_block(scanner, puddle, index).record;
        scanner->holder = holders_elected(&scanner->holders, record_tally(record));
        scanner_add(scanner, puddle, index, REACH_POSSIBLE | REACH_BY_INTERIOR);
    }
}

// Neighbours of one tally and kind are added up before their site is looked for.
typedef struct {
    Capture *capture;
    uint32_t tally;
    LeakKind kind;
    Amount amount;
} Streak;

// An inherited block is in none of this process's counts until it is found to be lost.
static void add_loss(const Streak *streak, Amount leaks[LEAK_KINDS], Amount *live) {
    amount_add(&leaks[streak->kind], streak->amount);
    if (streak->tally < ledger.header->first_own_tally) {
        amount_add(live, streak->amount);
    }
}

static void end_streak(const Streak *streak) {
    Snapshot *snapshot = streak->capture->snapshot;
    add_loss(streak, snapshot->process.leaks, &snapshot->process.live);
    if (streak->tally != 0) {
        uint32_t site = tally_at(streak->tally)->site;
        uint32_t row = capture_site(streak->capture, site);
        if (row != 0) {
            add_loss(streak, snapshot->sites.rows[row].leaks, &snapshot->sites.rows[row].live);
        }
        wills_note_loss(site);
    }
}

FAST_PATH void count_block(Scanner *scanner, Puddle *puddle, size_t index, void *context) {
    Streak *streak = context;
    ScannedBlock block = scanner_block(scanner, puddle, index);
    Record record = block.record;
    LeakKind kind = reach_leak_kind(puddle->reach[index]);
    if (record_tally(record) != streak->tally || kind != streak->kind) {
        end_streak(streak);
        *streak = (Streak){streak->capture, record_tally(record), kind, {0}};
    }
    amount_add(&streak->amount, (Amount){block.size, 1});
}

// Most blocks are reachable, and this saves looking at their records again.
static void count_rest_as_reachable(Amount leaks[LEAK_KINDS], Amount live) {
    for (size_t kind = 0; kind < LEAK_REACHABLE; kind++) {
        amount_subtract(&live, leaks[kind]);
    }
    leaks[LEAK_REACHABLE] = live;
}

bool leaks_sort(Scanner *scanner, Capture *capture, const World *world, const Viewpoint *viewpoint,
                int self) {
    Snapshot *snapshot = capture->snapshot;
    if (scanner->unreached != 0 && !roots_scan(scanner, world, viewpoint, self, snapshot->arena)) {
        return false;
    }
    if (scanner->reads_dead_stacks) {
        snapshot_note(snapshot, "this libc's lists of threads were not recognised, so stale words "
                                "in the stacks of ended threads may hide a leak");
    }
    if (scanner->unreached != 0) {
        scanner_each_doubtful(scanner, add_if_root, NULL);
        scanner_finish(scanner);
    }
    if (scanner->unreached != 0 && scanner->has_possible) {
        scanner->phase = PHASE_POSSIBLE;
        scanner_each_doubtful(scanner, add_if_possible, NULL);
        scanner_finish(scanner);
    }
    queue_shrink(&scanner->queue);
    if (scanner->unreached != 0) {
        scanned_items_spare_containers(&scanner->items);
        losses_sort(scanner, snapshot->arena);
        Streak streak = {.capture = capture};
        scanner_each_doubtful(scanner, count_block, &streak);
        end_streak(&streak);
        owners_find(scanner, capture);
    }
    count_rest_as_reachable(snapshot->process.leaks, snapshot->process.live);
    for (size_t row = 1; row < snapshot->sites.count; row++) {
        count_rest_as_reachable(snapshot->sites.rows[row].leaks, snapshot->sites.rows[row].live);
    }
    holders_publish(&scanner->holders, capture);
    return true;
}
