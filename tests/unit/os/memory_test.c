#include "support.h"

#include "os/arena.h"
#include "os/mappings.h"
#include "os/own_memory.h"

Test(pages, keep_their_alignment_and_contents_when_moved) {
    for (size_t alignment = 64 * KIB; alignment <= 16 * MIB; alignment *= 4) {
        char *start = pages_map_aligned(MIB, alignment, 64 * KIB);
        cr_assert_eq(((uintptr_t)start + 64 * KIB) % alignment, 0);
        memset(start, 7, MIB);
        char *moved = pages_move(start, MIB, 3 * MIB, MOVE_MAPPING);
        cr_assert_not_null(moved);
        cr_assert_eq((uintptr_t)moved % HUGE_PAGE_SIZE, (uintptr_t)start % HUGE_PAGE_SIZE);
        cr_assert(is_filled(moved, MIB, 7) && is_filled(moved + MIB, 2 * MIB, 0));
        pages_unmap(moved, 3 * MIB);
    }
    uint64_t refusals = pages_refusals();
    cr_assert_null(pages_map((size_t)1 << 60));
    cr_assert_eq(pages_refusals(), refusals + 1);
}

Test(pages, are_cleared_without_being_brought_in) {
    size_t page = page_size();
    char *start = map_small_pages(1500);
    memset(start, 1, page);
    memset(start + 510 * page, 1, 4 * page);
    memset(start + 1499 * page, 1, page);
    pages_clear(start + 3, 1500 * page - 8);
    cr_assert_eq(resident_pages(start, 1500 * page), 6);
    cr_assert(is_filled(start, 3, 1) && is_filled(start + 1500 * page - 5, 5, 1));
    cr_assert(is_filled(start + 3, 1500 * page - 8, 0));
}

Test(pages, are_readable_only_while_mapped_so) {
    char *start = map_small_pages(3);
    VALGRIND_DISABLE_ERROR_REPORTING; // asking about a bad address is the point
    cr_assert(pages_protect(start + page_size(), page_size(), PROT_NONE));
    cr_assert(pages_protect(start, page_size(), PROT_READ));
    cr_expect(pages_readable((uintptr_t)start + page_size() - 1));
    cr_expect_not(pages_readable((uintptr_t)start + page_size()));
    cr_expect_not(pages_readable(0));
    VALGRIND_ENABLE_ERROR_REPORTING;
}

static void add_length(Range run, void *total) {
    *(size_t *)total += run.end - run.start;
}

Test(mappings, show_protection_and_touched_pages) {
    size_t page = page_size();
    char *start = map_small_pages(3000);
    pages_protect(start, page, PROT_NONE);
    // More runs than one request to the kernel returns.
    for (size_t i = 1; i <= 200; i++) {
        start[i * 10 * page] = 1;
    }
    Arena arena = {0};
    AddressSpace space;
    address_space_open(&space, &arena);
    const Mapping *guard = address_space_after(&space, (uintptr_t)start);
    cr_assert(!guard->readable && guard->range.end == (uintptr_t)start + page);
    cr_assert(guard[1].writable && guard[1].anonymous && !guard[1].shared && !guard[1].device);
    cr_assert_not(address_space_after(&space, (uintptr_t)add_length)->anonymous);
    cr_assert_null(address_space_after(&space, UINTPTR_MAX));

    Range range = {(uintptr_t)start + 10 * page + 8, (uintptr_t)start + 3000 * page};
    size_t touched = 0;
    address_space_each_filled(&space, &guard[1], range, add_length, &touched);
    cr_assert_eq(touched, 200 * page - 8);

    address_space_close(&space);
    touched = 0;
    address_space_each_filled(&space, &guard[1], range, add_length, &touched);
    cr_assert_eq(touched, range.end - range.start, "without the page map, all may be touched");
}

Test(arena, grows_arrays_and_says_when_it_ran_out) {
    Arena arena = {0};
    size_t *items = NULL;
    size_t capacity = 0;
    for (size_t i = 0; i < 100000; i++) {
        items = arena_grow(&arena, items, &capacity, i + 1, sizeof *items);
        CHECK(items[i] == 0 && (uintptr_t)items % 16 == 0);
        items[i] = i;
    }
    cr_assert_not(arena.exhausted);
    cr_assert_null(arena_grow(&arena, items, &capacity, SIZE_MAX / 4, sizeof *items));
    cr_assert(arena.exhausted);
    for (size_t i = 0; i < 100000; i++) {
        CHECK(items[i] == i);
    }
    arena_release(&arena);
    cr_assert(arena.mapped == 0 && !arena.exhausted);
}

static void *churn_own_memory(void *number) {
    random_seed += (unsigned)(uintptr_t)number;
    struct {
        char *memory;
        size_t size;
        int fill;
    } pieces[400] = {0};
    for (size_t step = 0; step < steps(20000); step++) {
        size_t i = random_below(COUNT_OF(pieces));
        CHECK(is_filled(pieces[i].memory, pieces[i].size, pieces[i].fill));
        own_release(pieces[i].memory, pieces[i].size);
        // Every other stretch only releases, which leaves runs for a trim to find.
        pieces[i].size = step / 2000 % 2 == 0 ? random_size(17) : 0;
        pieces[i].memory = own_allocate(pieces[i].size);
        CHECK((uintptr_t)pieces[i].memory % 64 == 0);
        CHECK(is_filled(pieces[i].memory, pieces[i].size, 0));
        pieces[i].fill = 1 + (int)random_below(255);
        memset(pieces[i].memory, pieces[i].fill, pieces[i].size);
        if (step % 500 == 0) {
            own_trim();
        }
    }
    return NULL;
}

Test(own_memory, pieces_are_zeroed_and_never_overlap) {
    run_on_threads(churn_own_memory);
}

Test(own_memory, a_trim_returns_released_pieces) {
    static char *pieces[4000];
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        pieces[i] = memset(own_allocate(KIB), 1, KIB);
    }
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        own_release(pieces[i], KIB);
    }
    own_trim();
    size_t resident = 0;
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        resident += resident_pages((void *)round_down((uintptr_t)pieces[i], page_size()), 1);
    }
    cr_assert_lt(resident, COUNT_OF(pieces) / 4);
}

Test(pages, aligned_mappings_keep_clear_of_multiples_of_4_gib) {
    const size_t size = 64 * MIB;
    const size_t near = 64 * KIB;
    char *starts[140]; // which pass two such multiples
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        starts[i] = pages_map_aligned(size, near, 0);
        cr_assert_not_null(starts[i]);
        uintptr_t start = (uintptr_t)starts[i];
        cr_assert_eq((start - near) >> 32, (start + size + near - 1) >> 32);
    }
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        pages_unmap(starts[i], size);
    }
}
