#include "support.h"

#include "base/parse.h"
#include "base/preload_list.h"
#include "base/sort.h"

static int compare_ascending(const void *one, const void *other) {
    const Ranked *left = one;
    const Ranked *right = other;
    return left->key != right->key ? (left->key > right->key) - (left->key < right->key)
                                   : (left->value > right->value) - (left->value < right->value);
}

static int compare_descending(const void *one, const void *other) {
    int order = compare_ascending(one, other);
    return ((const Ranked *)one)->key != ((const Ranked *)other)->key ? -order : order;
}

Test(sort, agrees_with_qsort_at_every_length) {
    for (size_t count = 0; count <= 200; count++) {
        Ranked items[200];
        Ranked expected[200];
        Ranked largest[5];
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            items[i] = expected[i] = (Ranked){random_below(20) - 10, i};
            kept = keep_largest(largest, kept, COUNT_OF(largest), items[i]);
        }
        sort_ascending(items, count);
        qsort(expected, count, sizeof *expected, compare_ascending);
        CHECK(memcmp(items, expected, count * sizeof *items) == 0);

        sort_descending(items, count);
        qsort(expected, count, sizeof *expected, compare_descending);
        CHECK(memcmp(items, expected, count * sizeof *items) == 0);
        CHECK(kept == MIN(count, COUNT_OF(largest)));
        CHECK(memcmp(largest, expected, kept * sizeof *items) == 0);
    }
    cr_assert_eq(keep_largest(NULL, 0, 0, (Ranked){1, 1}), 0);
}

Test(numbers, hold_at_their_edges) {
    cr_expect(!is_power_of_two(0) && is_power_of_two(1) && !is_power_of_two(SIZE_MAX));
    cr_expect(round_up(0, 16) == 0 && round_up(16, 16) == 16 && round_up(17, 16) == 32);
    cr_expect(round_down(15, 16) == 0 && round_down(16, 16) == 16);
    cr_expect(floor_log2(1) == 0 && floor_log2(1023) == 9 && floor_log2(UINT64_MAX) == 63);
    cr_expect_neq(hash_text(hash_text(0, "ab"), "c"), hash_text(hash_text(0, "a"), "bc"));
}

Test(parse, reads_fields_and_stops_at_the_end) {
    const char *cursor = "7f0a-ffffffffffffffff 12a";
    cr_assert_eq(parse_field(&cursor, 16), 0x7f0a);
    cr_assert_eq(parse_field(&cursor, 16), UINT64_MAX);
    cr_assert_eq(parse_field(&cursor, 10), 12);
    cr_assert_eq(parse_field(&cursor, 10), 0);
    cr_assert_str_empty(cursor);
}

Test(preload_list, finds_whole_names_between_any_separators) {
    const char *list = ": a.so  /x/liba.so:a.so.1::/y/a.so ";
    PreloadItem item = {};
    cr_assert(preload_list_find(list, "a.so", &item) && item.start == 2 && item.end == 6);
    cr_assert(preload_list_find(list, "a.so", &item));
    cr_assert_str_eq(list + item.start, "/y/a.so ");
    cr_assert_not(preload_list_find(list, "a.so", &item));
    cr_assert_not(preload_list_next("", &(PreloadItem){}));
}
