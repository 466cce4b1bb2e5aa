#include "support.h"

#include <unistd.h>

#include "heap/cache.h"
#include "heap/validate.h"

#define CACHE_COUNT 100
#define HELD 512

static Cache caches[CACHE_COUNT];

static void start(void) {
    pools_start(&(SlotFormat){.record_size = sizeof(uint64_t)});
}

TestSuite(cache, .init = start);

// Takes slots as the fast paths do, and checks that nobody else has them.
static void take_and_put(Cache *cache, unsigned size_class, size_t count) {
    Slot slots[HELD];
    Bin *bin = &cache->bins[size_class];
    for (size_t i = 0; i < count; i++) {
        slots[i] = bin_is_empty(bin) ? cache_take(cache, &class_pools[size_class]) : bin_pop(bin);
        CHECK(__atomic_exchange_n((uint64_t *)slots[i].record, 1, __ATOMIC_RELAXED) == 0);
    }
    for (size_t i = 0; i < count; i++) {
        STORE_RELAXED(*(uint64_t *)slots[i].record, 0);
        cache_put(cache, size_class, slots[i]);
    }
}

static void work_hard(Cache *cache) {
    for (size_t size = 128; size <= 2048; size += 128) {
        take_and_put(cache, size_class_for(size), HELD);
    }
}

static size_t bytes_out_of_pools(void) {
    size_t bytes = 0;
    size_t cursor = 0;
    for (const Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        bytes += (size_t)(puddle->slot_count - puddle->free_count) * puddle->stride;
    }
    return bytes;
}

static void flush_all(void) {
    CHECK_NO_PROBLEM(heap_validate());
    for (size_t i = 0; i < CACHE_COUNT; i++) {
        CHECK_NO_PROBLEM(cache_validate(&caches[i]));
        cache_flush(&caches[i]);
    }
    cr_assert_eq(bytes_out_of_pools(), 0);
}

Test(cache, all_caches_share_a_budget_and_idle_ones_give_way) {
    if (!barrier_on_all_threads()) {
        cr_skip_test("this system has no membarrier");
    }
    const size_t first_bins = CACHE_COUNT * 64 * KIB;
    for (size_t i = 1; i < CACHE_COUNT; i++) {
        work_hard(&caches[i]);
        cr_assert_leq(bytes_out_of_pools(), CACHE_BUDGET + first_bins);
    }

    // The newcomer finds the budget spent, until the others have been seen to idle.
    const Bin *bin = &caches[0].bins[size_class_for(KIB)];
    for (int attempt = 0; attempt < 4; attempt++) {
        usleep(25'000);
        work_hard(&caches[0]);
    }
    cr_assert_geq(bin->limit - bin->bottom, 32);
    cr_assert(bin_is_empty(&caches[1].bins[size_class_for(KIB)]));
    flush_all();
}

// Thread 0 keeps the budget spent. The others stay in their fast paths, and so look idle.
static void *raid_or_be_raided(void *number) {
    static bool is_over;
    if (number == NULL) {
        for (size_t i = 0; i < steps(1000); i++) {
            work_hard(&caches[TEST_THREADS + i % (CACHE_COUNT - TEST_THREADS)]);
        }
        STORE_RELAXED(is_over, true);
    }
    while (!LOAD_RELAXED(is_over)) {
        take_and_put(&caches[(uintptr_t)number], size_class_for(128), 1 + random_below(20));
        if (RUNNING_ON_VALGRIND) {
            usleep(1000); // it runs one thread at a time, and not in turn
        }
    }
    return NULL;
}

Test(cache, a_raid_takes_no_slot_that_a_fast_path_is_using) {
    run_on_threads(raid_or_be_raided);
    flush_all();
}
