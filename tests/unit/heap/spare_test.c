// What becomes of large blocks that are mappings of their own, once they are freed.
#include "support.h"

#include "base/numbers.h"
#include "heap/large.h"

#define LONG (24 * MIB)
#define SHORT (4 * MIB)

static Puddle *create(size_t size) {
    Puddle *puddle = large_create(
        (LargeLayout){.room = size, .alignment = 16, .may_have_surplus = true}, &(bool){});
    cr_assert_not_null(puddle);
    return puddle;
}

// After one long block has been returned and asked for again, the next is kept.
static void keep_a_long_spare(void) {
    for (int round = 0; round < 2; round++) {
        large_destroy(create(LONG));
    }
    cr_assert_geq(extents_kept(), LONG);
}

Test(spares, blocks_of_changing_size_go_on_using_one_mapping) {
    keep_a_long_spare();
    for (size_t round = 0; round < 20; round++) {
        Puddle *puddle = create(round % 2 == 0 ? SHORT : LONG);
        cr_assert_eq(extents_kept(), 0, "nothing was cut off in round %zu", round);
        large_destroy(puddle);
    }
}

Test(spares, a_block_that_may_have_no_surplus_is_cut_to_size) {
    keep_a_long_spare();
    Puddle *puddle = large_create((LargeLayout){.room = SHORT, .alignment = 16}, &(bool){});
    cr_assert_eq(puddle->extent.size, SHORT);
}

Test(spares, short_blocks_that_stay_hold_only_a_bounded_surplus) {
    size_t held = 0;
    const size_t count = 30;
    for (size_t i = 0; i < count; i++) {
        keep_a_long_spare();
        held += create(SHORT)->extent.size;
    }
    cr_assert_leq(held, 2 * count * SHORT + 64 * MIB);
}

Test(spares, hollow_blocks_do_not_make_others_cold) {
    for (int i = 0; i < 10; i++) {
        large_hollow(create(LONG), false);
    }
    Puddle *first = create(LONG);
    cr_assert_not(large_is_cold(first));
    create(2 * LONG);
    cr_assert(large_is_cold(first));
}
