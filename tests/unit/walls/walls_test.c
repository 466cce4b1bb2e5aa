#include "support.h"

#include "walls/quarantine.h"
#include "walls/walls.h"

static bool is_range(Range range, const char *start, size_t size) {
    return range.start == (uintptr_t)start && range.end == (uintptr_t)start + size;
}

Test(patterns, any_damaged_byte_is_found_at_any_phase) {
    alignas(16) char memory[200];
    for (size_t phase = 0; phase < 4; phase++) {
        for (size_t size = 0; size < 140; size++) {
            char *start = memory + 4 + phase;
            memset(memory, 0, sizeof memory);
            pattern_paint(start, size, PATTERN_FREED);
            CHECK(start[-1] == 0 && start[size] == 0);
            CHECK(size < 8 || *(Pattern *)(memory + 8) == PATTERN_FREED);
            CHECK(range_is_empty(pattern_find_damage(start, size, PATTERN_FREED)));
            for (size_t at = 0; at < size; at++) {
                start[at] ^= 1;
                CHECK(is_range(pattern_find_damage(start, size, PATTERN_FREED), start + at, 1));
                start[at] ^= 1;
            }
        }
    }
    memset(memory, 0, sizeof memory);
    cr_assert(is_range(pattern_find_damage(memory, 200, PATTERN_WALL), memory, 200));
}

Test(patterns, absent_pages_stay_absent_and_writes_to_them_are_found) {
    size_t page = page_size();
    size_t size = 40 * page - 16;
    char *pages = map_small_pages(40);
    char *start = pages + 16;
    start[0] = start[7 * page] = 1;
    pattern_paint_resident(start, size, PATTERN_FREED, (Prospect){});
    cr_assert_eq(resident_pages(pages, 40 * page), 2);
    cr_assert(is_filled(pages, 16, 0) && *(Pattern *)(pages + 7 * page) == PATTERN_FREED);
    cr_assert(range_is_empty(pattern_find_resident_damage(start, size, PATTERN_FREED)));

    start[20 * page] = 1;
    cr_assert(
        is_range(pattern_find_resident_damage(start, size, PATTERN_FREED), start + 20 * page, 1));
    start[7 * page] = 0;
    cr_assert(is_range(pattern_find_resident_damage(start, size, PATTERN_FREED), start + 7 * page,
                       13 * page + 1));
}

Test(patterns, pages_of_zeros_stay_unpainted_and_writes_to_them_are_found) {
    const size_t page = SMALLEST_PAGE_SIZE;
    size_t size = 7 * page;
    char *start = (char *)map_small_pages(8) + 16;
    start[3 * page] = 1;
    pattern_paint_used(start, size, PATTERN_FREED);
    for (size_t i = 0; i < 8; i++) {
        Pattern word = *(Pattern *)(start + (i != 7 ? i * page : size - sizeof word));
        cr_assert_eq(word, i == 0 || i == 3 || i == 7 ? PATTERN_FREED : 0);
    }
    cr_assert(range_is_empty(pattern_find_used_damage(start, size, PATTERN_FREED)));
    for (size_t at = 0; at < size; at += 1021) {
        start[at] ^= 1;
        CHECK(is_range(pattern_find_used_damage(start, size, PATTERN_FREED), start + at, 1));
        start[at] ^= 1;
    }
    memset(start, 0, size);
    cr_assert(is_range(pattern_find_used_damage(start, size, PATTERN_FREED), start, size));
}

Test(walls, cover_exactly_the_bytes_around_a_block) {
    alignas(16) char memory[2 * (WALL_CHUNKED_CAPACITY + WALL_GAP) + WALL_GAP];
    for (size_t size = 0; size <= WALL_CHUNKED_CAPACITY; size += size < 70 ? 1 : 71) {
        size_t capacity = MIN(round_up(MAX(size, 1), sizeof(Chunk)) + size % 3 * sizeof(Chunk),
                              WALL_CHUNKED_CAPACITY);
        size_t stride = capacity + WALL_GAP;
        char *block = memory + WALL_GAP + stride;
        memset(memory, 0, sizeof memory);
        walls_paint_gaps(memory + WALL_GAP, stride, 0, 1);
        walls_paint_gaps(memory + WALL_GAP, stride, 1, 2);
        wall_paint_chunks(block, capacity, CHUNK_OF(PATTERN_NEW));
        wall_paint_slack(block, capacity, size, CHUNK_OF(PATTERN_NEW));
        CHECK(range_is_empty(pattern_find_damage(block, size, PATTERN_NEW)));
        for (char *byte = block - WALL_GAP; byte < block + stride; byte++) {
            char before = *byte;
            *byte = 0;
            CHECK(walls_are_intact(block, capacity, capacity - size) ==
                  (byte >= block && byte < block + size));
            *byte = before;
        }
        wall_paint_chunks(block, capacity, CHUNK_OF(PATTERN_FREED));
        CHECK(wall_fill_is_intact(block, capacity));
        block[random_below(capacity)] = 0;
        CHECK(!wall_fill_is_intact(block, capacity));
    }
}

// Slots are numbered in the order of their arrival, small and medium ones apart.
typedef struct {
    uintptr_t arrived[2];
    uintptr_t left[2];
    size_t bytes;
} Queues;

static void leave_in_any_order(Quarantined held, void *context) {
    Queues *queues = context;
    queues->left[held.bin]++;
    queues->bytes -= held.stride;
}

static void leave_oldest_first(Quarantined held, void *context) {
    CHECK((uintptr_t)held.block == ((Queues *)context)->left[held.bin] + 1);
    leave_in_any_order(held, context);
}

static void hold(Quarantine *quarantine, Queues *queues, size_t stride, QuarantineExit *leave) {
    uint32_t queue = stride > QUARANTINE_SMALL_STRIDE;
    Quarantined held = {(char *)++queues->arrived[queue], NULL, queue, (uint32_t)stride};
    queues->bytes += stride;
    if (stride > QUARANTINE_SMALL_STRIDE) {
        quarantine_hold_by_bytes(quarantine, held, leave, queues);
        return;
    }
    held = quarantine_swap(quarantine, held);
    if (quarantine_needs_exchange(quarantine)) {
        quarantine_exchange(quarantine);
    }
    if (held.block != NULL) {
        leave(held, queues);
    }
}

static void check_one_thread(size_t budget) {
    Quarantine quarantine;
    Queues queues = {};
    quarantine_start(budget);
    cr_assert(quarantine_join(&quarantine, 3));
    for (size_t step = 0; step < 6000; step++) {
        // At first only the smallest of medium slots, of which most are held at once.
        size_t stride = step < 500 ? QUARANTINE_SMALL_STRIDE + 1 : random_size(14) + 16;
        hold(&quarantine, &queues, stride, leave_oldest_first);
        size_t small_count = queues.arrived[0] - queues.left[0];
        CHECK(small_count >= MIN(queues.arrived[0], budget / KIB));
        CHECK(queues.bytes <= small_count * QUARANTINE_SMALL_STRIDE + budget);
    }
    cr_assert_eq(quarantine_bytes(&quarantine) + quarantine_lane_bytes(), queues.bytes);
    quarantine_drain_lanes(&quarantine, leave_in_any_order, &queues);
    cr_assert(queues.bytes == 0 && quarantine_bytes(&quarantine) + quarantine_lane_bytes() == 0);
    cr_assert_arr_eq(queues.left, queues.arrived, sizeof queues.left);
}

Test(quarantine, keeps_its_count_of_small_slots_whatever_else_is_freed) {
    check_one_thread(MIB);
}

Test(quarantine, may_be_smaller_than_a_batch) {
    check_one_thread(5 * KIB);
}

Test(quarantine, may_be_smaller_than_a_slot) {
    check_one_thread(1);
}

Test(quarantine, of_idle_threads_is_pushed_out_by_the_others) {
    enum { THREADS = 200, STRIDE = 1024 };
    static Quarantine quarantines[THREADS];
    Queues queues = {};
    quarantine_start(MIB);
    for (unsigned thread = 0; thread < THREADS; thread++) {
        cr_assert(quarantine_join(&quarantines[thread], thread));
        for (size_t step = 0; step < 1500; step++) {
            hold(&quarantines[thread], &queues, STRIDE, leave_in_any_order);
        }
    }
    cr_assert_geq(queues.bytes, QUARANTINE_LANES * MIB);
    cr_assert_leq(queues.bytes,
                  QUARANTINE_LANES * MIB + (size_t)THREADS * QUARANTINE_BATCH * STRIDE);
}

Test(patterns, cold_memory_is_painted_exactly) {
    size_t whole = 8 * page_size();
    char *pages = map_small_pages(8);
    for (size_t margin = 0; margin < 2 * page_size(); margin += 1021) {
        size_t size = whole - 2 * margin;
        memset(pages, 1, whole);
        Prospect stays = {.is_cold = true, .moved_above = size};
        cr_assert_eq(pattern_paint_resident(pages + margin, size, PATTERN_FREED, stays), size);
        cr_assert(range_is_empty(pattern_find_damage(pages + margin, size, PATTERN_FREED)));
        cr_assert(is_filled(pages, margin, 1) && is_filled(pages + margin + size, margin, 1));
    }
}

Test(patterns, memory_that_is_to_be_moved_keeps_none_of_its_contents) {
    size_t whole = 8 * page_size();
    char *pages = map_small_pages(8);
    for (size_t margin = 0; margin < 2 * page_size(); margin += 1021) {
        char *start = pages + margin;
        size_t size = whole - 2 * margin;
        memset(pages, 1, whole);
        Prospect moves = {.is_cold = true, .moved_above = size - 1};
        cr_assert_eq(pattern_paint_resident(start, size, PATTERN_FREED, moves), size);
        cr_assert_null(memchr(start, 1, size));
        cr_assert(is_filled(pages + whole / 2, page_size() / 2, 0));
        cr_assert(range_is_empty(pattern_find_resident_damage(start, size, PATTERN_FREED)));
        cr_assert(is_filled(pages, margin, 1) && is_filled(start + size, margin, 1));
    }
}
