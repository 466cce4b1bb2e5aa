#include <criterion/criterion.h>

#include "cli/basics/row_index.h"

Test(row_index, finds_every_row_again_after_growing) {
    Arena arena = {0};
    RowIndex index = {.arena = &arena};
    for (uint32_t i = 0; i < 5000; i++) {
        uint32_t *row = row_index_at(&index, (uint64_t)i << 40);
        cr_assert_eq(*row, 0);
        *row = i + 1;
    }
    for (uint32_t i = 0; i < 5000; i++) {
        cr_assert_eq(*row_index_at(&index, (uint64_t)i << 40), i + 1);
    }
    arena_release(&arena);
}
