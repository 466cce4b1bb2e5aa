#include "support.h"

#include "core/ranges.h"

#define PLACES 64
#define TAGS 3

static size_t depth_of(const RangeRow *row) { // NOLINT(misc-no-recursion)
    if (row == NULL) {
        return 0;
    }
    size_t earlier = depth_of(row->children[0]);
    size_t later = depth_of(row->children[1]);
    return 1 + MAX(earlier, later);
}

// `counts` says how many rows have each start and tag.
static void expect_rows(const RangeTable *table, unsigned counts[PLACES][TAGS]) {
    Arena arena = {0};
    size_t listed;
    const Ranked *list = ranges_list(table, &arena, &listed);
    const RangeRow *row = ranges_first_from(table, 0);
    const RangeRow *previous = NULL;
    size_t seen = 0;
    for (uintptr_t start = 0; start < PLACES; start++) {
        cr_assert(ranges_first_from(table, start) == row);
        cr_assert(ranges_last_before(table, start) == previous);
        for (uintptr_t tag = 0; tag < TAGS; tag++) {
            cr_assert(ranges_find(table, start, tag) == (counts[start][tag] != 0 ? row : NULL));
            for (unsigned i = 0; i < counts[start][tag]; i++, seen++) {
                cr_assert(row->start == start && row->tag == tag);
                cr_assert(seen < listed && ranges_listed_row(&list[seen])->start == start);
                previous = row;
                row = ranges_next(table, row);
            }
        }
    }
    cr_assert(row == NULL && seen == listed && seen == table->count);
    arena_release(&arena);
}

Test(ranges, stay_in_order_through_random_changes) {
    static RangeTable table;
    static RangeTable other;
    static unsigned counts[PLACES][TAGS];
    ranges_add(&other, (RangeRow){.start = 7, .site = 1});
    for (size_t step = 0; step < steps(3000); step++) {
        RangeRow row = {.start = random_below(PLACES), .tag = random_below(TAGS), .site = 1};
        if (counts[row.start][row.tag] != 0 && random_below(3) != 0) {
            ranges_remove(&table, ranges_find(&table, row.start, row.tag));
            counts[row.start][row.tag]--;
        } else {
            cr_assert(ranges_add(&table, row) != NULL);
            counts[row.start][row.tag]++;
        }
        if (step % 16 == 0) {
            expect_rows(&table, counts);
        }
    }
    ranges_abandon(&table);
    expect_rows(&table, (unsigned[PLACES][TAGS]){0});
}

Test(ranges, that_arrive_in_order_make_a_shallow_tree) {
    static RangeTable table;
    size_t count = steps(200000);
    for (size_t i = 0; i < count; i++) {
        ranges_add(&table, (RangeRow){.start = i * 16, .size = 16, .site = 1});
    }
    cr_assert(table.count == count);
    cr_assert(depth_of(table.root) <= 4 * (size_t)floor_log2(count));
}

Test(ranges, the_first_overlapping_row_may_start_earlier_or_be_empty) {
    static RangeTable table;
    RangeRow *wide = ranges_add(&table, (RangeRow){.start = 10, .size = 10, .site = 1});
    RangeRow *empty = ranges_add(&table, (RangeRow){.start = 30, .site = 1});
    cr_assert_null(ranges_first_overlapping(&table, (Range){0, 10}));
    cr_assert_eq(ranges_first_overlapping(&table, (Range){19, 40}), wide);
    cr_assert_null(ranges_first_overlapping(&table, (Range){15, 15}));
    cr_assert_null(ranges_first_overlapping(&table, (Range){20, 30}));
    cr_assert_eq(ranges_first_overlapping(&table, (Range){30, 31}), empty);
    cr_assert_null(ranges_first_overlapping(&table, (Range){31, 40}));
}
