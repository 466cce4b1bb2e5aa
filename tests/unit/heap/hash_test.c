// The hash never reads a puddle's memory, so these puddles lie at made-up addresses.
#include "support.h"

#include "heap/hash.h"

#define SOMEWHERE ((uintptr_t)1 << 44)

static Puddle *publish(uintptr_t base, size_t granules) {
    Puddle *puddle = puddle_descriptor_take();
    puddle->extent = (Extent){.base = (char *)base, .size = granules * GRANULE};
    CHECK(hash_publish(puddle));
    return puddle;
}

static uint64_t second_probes_to_find(const Puddle *puddle) {
    uint64_t second_probes = 0;
    for (size_t at = GRANULE - 1; at < puddle->extent.size; at += GRANULE) {
        CHECK(hash_find((uintptr_t)puddle->extent.base + at, &second_probes) == puddle);
    }
    return second_probes;
}

Test(hash, grows_with_the_heap_and_finds_neighbours_at_the_first_probe) {
    static Puddle *puddles[4096];
    size_t first_mask = hash_view.mask;
    for (size_t i = 0; i < COUNT_OF(puddles); i++) {
        puddles[i] = publish(SOMEWHERE + i * 32 * GRANULE, 32);
    }
    cr_assert_gt(hash_view.mask, first_mask);
    for (size_t i = 0; i < COUNT_OF(puddles); i++) {
        CHECK(second_probes_to_find(puddles[i]) == 0);
        CHECK(hash_first_probe(puddles[i]->extent.base) == puddles[i]);
    }
    Range bounds = hash_bounds();
    cr_assert(bounds.start == SOMEWHERE && bounds.end == SOMEWHERE + 8 * GIB);
    cr_assert(hash_find(bounds.start - 1, NULL) == NULL && hash_find(bounds.end, NULL) == NULL);
}

Test(hash, a_granule_that_collides_at_every_size_takes_its_second_place) {
    Puddle *first = publish(SOMEWHERE, 2);
    Puddle *rival = publish(2 * SOMEWHERE, 2);
    cr_assert_eq(second_probes_to_find(first), 0);
    cr_assert_eq(second_probes_to_find(rival), 2);
    cr_assert_null(hash_find(3 * SOMEWHERE, NULL));

    hash_withdraw(first);
    cr_assert_null(hash_find(SOMEWHERE, NULL));
    cr_assert_eq(second_probes_to_find(rival), 2);
    hash_withdraw(rival);
    cr_assert_null(hash_find(2 * SOMEWHERE, NULL));
}

Test(hash, scattered_puddles_come_and_go) {
    static Puddle *puddles[600];
    for (size_t step = 0; step < steps(20000); step++) {
        size_t i = random_below(COUNT_OF(puddles));
        if (puddles[i] == NULL) {
            // A stretch of addresses each, in which few places keep collisions frequent.
            uintptr_t base = (i + 1) * 64 * GIB + random_below(5000) * 4 * GRANULE;
            puddles[i] = publish(base, 1 + random_below(4));
            continue;
        }
        second_probes_to_find(puddles[i]);
        hash_withdraw(puddles[i]);
        CHECK(hash_find((uintptr_t)puddles[i]->extent.base, NULL) == NULL);
        puddle_descriptor_give_back(puddles[i]);
        puddles[i] = NULL;
    }
}

static Puddle *steady;
static bool has_grown;

static void *grow_or_read(void *number) {
    if (number == NULL) {
        for (size_t i = 1; i <= 2048; i++) {
            publish(SOMEWHERE + i * 256 * GRANULE, 8);
        }
        STORE_RELAXED(has_grown, true);
    }
    while (!LOAD_RELAXED(has_grown)) {
        second_probes_to_find(steady);
        sched_yield();
    }
    return NULL;
}

Test(hash, readers_never_miss_while_it_grows) {
    steady = publish(SOMEWHERE, 200);
    run_on_threads(grow_or_read);
}
