#include <criterion/criterion.h>
#include <stdlib.h>

#include "cli/records/merge.h"
#include "snapshot/measure.h"
#include "snapshot/repair.h"

static Arena arena;

static Snapshot *new_process(uint32_t pid) {
    Snapshot *snapshot = arena_take(&arena, 1, sizeof *snapshot);
    cr_assert(snapshot_init(snapshot, &arena));
    snapshot->process = (SnapshotProcess){.pid = pid,
                                          .scan = SCAN_COMPLETE,
                                          .ending = ENDING_EXIT,
                                          .started_at = pid,
                                          .duration = 10};
    SnapshotModule module = {.path = snapshot_save_text(snapshot, "/bin/app"),
                             .build_id = snapshot_save_text(snapshot, "abcd")};
    *snapshot_add_modules(snapshot, 1) = module;
    return snapshot;
}

// A site of one frame, whose offset is its id, that lost one block.
static uint32_t lose(Snapshot *snapshot, uint64_t id, uint64_t bytes) {
    *snapshot_add_stacks(snapshot, 1) = (uint32_t)snapshot->frames.count;
    *snapshot_add_frames(snapshot, 1) = (SnapshotFrame){.offset = id, .module = 1};
    Amount block = {bytes, 1};
    *snapshot_add_sites(snapshot, 1) =
        (SnapshotSite){.id = id,
                       .first_frame = (uint32_t)snapshot->stacks.count - 1,
                       .frame_count = 1,
                       .allocations = 1,
                       .live = block,
                       .at_peak = bytes,
                       .smallest = bytes,
                       .largest = bytes,
                       .mean_lifetime = UNMEASURED,
                       .leaks[LEAK_LOST] = block};
    amount_add(&snapshot->process.leaks[LEAK_LOST], block);
    snapshot->process.peak += bytes;
    return (uint32_t)snapshot->sites.count - 1;
}

static Snapshot *merge_two(Snapshot *one, Snapshot *other) {
    Snapshot *whole = merge_snapshots(&arena, (Snapshot *[]){one, other}, 2);
    cr_assert(snapshot_repair(whole));
    return whole;
}

static const SnapshotSite *find_site(const Snapshot *snapshot, uint64_t id) {
    size_t i = 1;
    while (i < snapshot->sites.count && snapshot->sites.rows[i].id != id) {
        i++;
    }
    cr_assert_lt(i, snapshot->sites.count);
    return &snapshot->sites.rows[i];
}

Test(merge, sums_random_processes_by_site) {
    enum { PROCESSES = 30, IDS = 50 };
    Snapshot *parts[PROCESSES];
    uint64_t expected[IDS + 1] = {0};
    uint64_t total = 0;
    unsigned short seed[3] = {1, 2, 3};
    for (uint32_t i = 0; i < PROCESSES; i++) {
        parts[i] = new_process(i + 1);
        for (int n = 0; n < 40; n++) {
            uint64_t id = (uint64_t)nrand48(seed) % IDS + 1;
            uint64_t bytes = (uint64_t)nrand48(seed) % 1000;
            lose(parts[i], id, bytes);
            expected[id] += bytes;
            total += bytes;
        }
    }
    const Snapshot *whole = merge_snapshots(&arena, parts, PROCESSES);
    cr_assert(whole->sites.count == IDS + 1 && whole->frames.count == IDS + 1);
    cr_assert_eq(whole->modules.count, 2);
    cr_assert_eq(whole->process.leaks[LEAK_LOST].bytes, total);
    cr_assert_eq(whole->process.duration, PROCESSES - 1 + 10);
    for (uint64_t id = 1; id <= IDS; id++) {
        cr_assert_eq(find_site(whole, id)->leaks[LEAK_LOST].bytes, expected[id]);
        cr_assert_eq(snapshot_frame(whole, find_site(whole, id), 0)->offset, id);
    }
}

Test(merge, takes_the_peak_of_one_process) {
    Snapshot *small = new_process(1);
    Snapshot *large = new_process(2);
    lose(small, 7, 10);
    lose(large, 7, 30);
    const Snapshot *whole = merge_two(small, large);
    const SnapshotSite *site = find_site(whole, 7);
    cr_assert(whole->process.peak == 30 && site->at_peak == 30 && site->live.bytes == 40);
    cr_assert(site->smallest == 10 && site->largest == 30 && site->mean_lifetime == UNMEASURED);
}

Test(merge, is_complete_only_if_every_process_is) {
    Snapshot *unscanned = new_process(2);
    unscanned->process.scan = SCAN_NONE;
    unscanned->process.temporary = UNMEASURED;
    Snapshot *unmeasured = new_process(3);
    unmeasured->process.unmeasured_reason = snapshot_save_text(unmeasured, "static");
    cr_assert_eq(merge_two(new_process(1), new_process(2))->process.scan, SCAN_COMPLETE);
    cr_assert_eq(merge_two(new_process(1), unscanned)->process.scan, SCAN_PARTIAL);
    cr_assert_eq(merge_two(new_process(1), unscanned)->process.temporary, UNMEASURED);
    cr_assert_eq(merge_two(new_process(1), unmeasured)->process.scan, SCAN_PARTIAL);
    cr_assert_eq(merge_two(unscanned, unmeasured)->process.scan, SCAN_NONE);
    Snapshot *helper = new_process(4);
    cr_assert_eq(merge_two(unscanned, helper)->process.scan, SCAN_NONE);
    lose(helper, 7, 10);
    helper->process.leaks[LEAK_LOST] = (Amount){10, 1};
    cr_assert_eq(merge_two(unscanned, helper)->process.scan, SCAN_PARTIAL);
    const Snapshot *nothing = merge_two(unmeasured, unmeasured);
    cr_assert_str_eq(snapshot_text(nothing, nothing->process.unmeasured_reason), "static");
}

Test(merge, shows_what_only_one_process_hid) {
    Snapshot *hiding = new_process(1);
    Snapshot *open = new_process(2);
    uint32_t site = lose(hiding, 7, 10);
    hiding->sites.rows[site].is_hidden = true;
    lose(open, 7, 30);
    cr_assert_eq(measure_of_site(find_site(merge_two(hiding, open), 7), MEASURE_LOST), 30);
    cr_assert_eq(measure_of_site(find_site(merge_two(open, hiding), 7), MEASURE_LOST), 30);
    cr_assert(find_site(merge_two(hiding, hiding), 7)->is_hidden);
}

Test(merge, counts_one_error_across_processes) {
    Snapshot *parts[] = {new_process(1), new_process(2)};
    lose(parts[1], 5, 1);
    for (size_t i = 0; i < 2; i++) {
        uint32_t site = lose(parts[i], 7, 1);
        *snapshot_add_errors(parts[i], 1) = (SnapshotError){.allocated_at = site, .count = 3};
    }
    const Snapshot *whole = merge_two(parts[0], parts[1]);
    cr_assert(whole->errors.count == 1 && whole->errors.rows[0].count == 6);
    cr_assert_eq(whole->sites.rows[whole->errors.rows[0].allocated_at].id, 7);
}

Test(merge, keeps_the_holder_of_most_bytes) {
    Snapshot *parts[] = {new_process(1), new_process(2)};
    for (uint32_t i = 0; i < 2; i++) {
        uint32_t site = lose(parts[i], 7, 1);
        *snapshot_add_holders(parts[i], 1) = (SnapshotHolder){.root = ROOT_THREAD, .where = 50 + i};
        *snapshot_add_holders(parts[i], 1) = (SnapshotHolder){.parent = 1, .site = site};
        parts[i]->sites.rows[site].holder = 2;
        parts[i]->sites.rows[site].leaks[LEAK_REACHABLE].bytes = 100 + i;
    }
    const Snapshot *whole = merge_two(parts[0], parts[1]);
    const SnapshotHolder *holders = whole->holders.rows;
    cr_assert_eq(holders[holders[find_site(whole, 7)->holder].parent].where, 51);
}

static void lose_in_python(Snapshot *snapshot, uint64_t id, uint32_t line) {
    lose(snapshot, id, 8);
    *snapshot_frame(snapshot, find_site(snapshot, id), 0) = (SnapshotFrame){
        .first_symbol = (uint32_t)snapshot->symbols.count, .symbol_count = 1, .kind = FRAME_PYTHON};
    TextId name = snapshot_save_text(snapshot, "work");
    *snapshot_add_symbols(snapshot, 1) = (SnapshotSymbol){.name = name, .line = line};
}

Test(merge, tells_named_frames_apart_by_their_names) {
    Snapshot *one = new_process(1);
    Snapshot *other = new_process(2);
    lose_in_python(one, 1, 10);
    lose_in_python(other, 2, 20);
    lose_in_python(other, 3, 10);
    const Snapshot *whole = merge_two(one, other);
    const SnapshotFrame *frame = snapshot_frame(whole, find_site(whole, 2), 0);
    cr_assert_eq(frame->kind, FRAME_PYTHON);
    cr_assert_eq(whole->symbols.rows[frame->first_symbol].line, 20);
    cr_assert_eq(snapshot_frame(whole, find_site(whole, 1), 0),
                 snapshot_frame(whole, find_site(whole, 3), 0));
}
