#include <criterion/criterion.h>

#include "snapshot/budget.h"
#include "snapshot/verdict.h"

// The process knows neither its temporary blocks nor its mappings, and has a limit on both.
static void check_counted_once(ScanState scan) {
    Arena arena = {};
    Snapshot snapshot;
    snapshot_init(&snapshot, &arena);
    snapshot.process = (SnapshotProcess){
        .pid = 7, .mode = MODE_DEBUG, .ending = ENDING_EXIT, .scan = scan, .temporary = UNMEASURED};
    budget_check(&snapshot, &(Budget){.measures = 1U << MEASURE_TEMPORARY | 1U << MEASURE_MAPPED});
    cr_assert_eq(verdict_of(&snapshot).incidents[INCIDENT_NO_VERDICT], 1);
    cr_assert_eq(snapshot.notes.count, 2);
    arena_release(&arena);
}

Test(budget, two_unchecked_limits_are_one_missing_verdict) {
    check_counted_once(SCAN_COMPLETE);
}

Test(budget, an_unchecked_limit_adds_nothing_to_a_missing_scan) {
    check_counted_once(SCAN_NONE);
}
