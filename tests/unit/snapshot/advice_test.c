#include "example.h"

#include "snapshot/advice.h"

TestSuite(advice, .init = example_start);

static SnapshotSite *busy_site(uint64_t allocations, uint64_t smallest, uint64_t largest) {
    uint32_t index = example_site("work|main");
    SnapshotSite *site = &example.sites.rows[index];
    site->allocations = allocations;
    site->smallest = smallest;
    site->largest = largest;
    return site;
}

static const char *all_advice(void) {
    Buffer out = example_buffer();
    Advice advice[ADVICE_LIMIT];
    for (size_t i = 0, count = advice_find(&example, advice); i < count; i++) {
        advice_append(&out, &example, &advice[i]);
        buffer_append_text(&out, "\n");
    }
    return out.bytes;
}

Test(advice, comes_best_first_with_its_saving) {
    SnapshotSite *grown = busy_site(50001, 1, 50000);
    grown->grows = 50000;
    grown->grown_blocks = 1;
    grown->copied = 102400;
    busy_site(2000000, 24, 24)->temporary = 2000000;
    example_blocks("node|main", LEAK_REACHABLE, 900000 * 24, 900000);
    cr_assert_str_eq(
        all_advice(),
        "2,000,000 temporaries of 24 bytes: reuse one (saves 1,999,999 allocations and frees)\n"
        "900,000 live blocks of 24 bytes each: pool them (saves the 6.9 MiB that glibc would spend "
        "on headers and rounding)\n"
        "grown 50,000 times to 48.8 KiB: reserve it (saves 50,000 calls and 100 KiB of copying)\n");
}

Test(advice, is_withheld_where_it_would_not_help) {
    busy_site(500, 24, 24)->temporary = 500;
    busy_site(1000000, 24, 24)->temporary = 2000;
    example_blocks("leak|main", LEAK_LOST, 900000 * 24, 900000);
    cr_assert_str_eq(all_advice(), "");
}

Test(advice, keeps_the_best_few) {
    for (uint64_t calls = 2001; calls <= 9001; calls += 1000) {
        busy_site(calls, 8, 8)->temporary = calls;
    }
    Advice advice[ADVICE_LIMIT];
    cr_assert_eq(advice_find(&example, advice), ADVICE_LIMIT);
    cr_assert(advice[0].calls_saved == 9000 && advice[ADVICE_LIMIT - 1].calls_saved == 5000);
}
