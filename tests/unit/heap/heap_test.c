#include "support.h"

#include "heap/hash.h"
#include "heap/large.h"
#include "heap/purge.h"
#include "heap/retention.h"
#include "heap/validate.h"

#define GAP 16

static size_t count_puddles(void) {
    size_t count = 0;
    for (size_t cursor = 0; puddles_next(&cursor) != NULL;) {
        count++;
    }
    return count;
}

static void start(void) {
    pools_start(&(SlotFormat){.record_size = sizeof(uint64_t), .gap = GAP, .has_reach = true});
}

TestSuite(heap, .init = start);

Test(heap, every_size_gets_the_smallest_class_that_fits) {
    cr_assert_eq(size_class_stride(CLASS_COUNT - 1), LARGEST_MEDIUM_STRIDE);
    for (size_t bytes = LARGEST_STRIDE + 1; bytes <= LARGEST_MEDIUM_STRIDE; bytes += 97) {
        unsigned size_class = size_class_medium(bytes);
        CHECK(size_class_stride(size_class) >= bytes && size_class_stride(size_class - 1) < bytes);
    }
    for (size_t bytes = GAP + 1; bytes <= LARGEST_STRIDE; bytes++) {
        unsigned size_class = size_class_for(bytes);
        CHECK(size_class_stride(size_class) >= bytes && size_class_stride(size_class - 1) < bytes);
        size_t alignment = (size_t)32 << bytes % 8;
        const Pool *aligned = &class_pools[size_class_aligned(bytes, alignment)];
        CHECK(aligned->stride >= bytes && (aligned->stride | aligned->lead) % alignment == 0);
    }
}

static void check_every_address(Pool *pool) {
    Slot slot;
    CHECK(pool_take(pool, 0, &slot, 1) == 1);
    const Puddle *puddle = hash_find((uintptr_t)slot.block, NULL);
    for (size_t at = 0; at <= puddle->span; at += RUNNING_ON_VALGRIND ? 97 : 1) {
        size_t index;
        bool is_inside = at < puddle->span;
        CHECK(puddle_slot_containing(puddle, (uintptr_t)puddle->slots + at, &index) == is_inside);
        CHECK(index == at / pool->stride);
        CHECK(puddle_slot_starting_at(puddle, puddle->slots + at, &index) ==
              (is_inside && at % pool->stride == 0));
    }
    pools_give_back(&slot, 1);
}

Test(heap, one_multiplication_finds_the_slot_of_every_address) {
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        check_every_address(&class_pools[size_class]);
    }
    for (size_t stride = GAP + 1; stride < 100000; stride = stride * 3 / 2) {
        Pool named;
        pool_init(&named, stride, BIN_NONE, 1);
        check_every_address(&named);
    }
}

// What the model knows of a block: its first and last bytes and its record hold `stamp`.
typedef struct {
    Slot slot;
    size_t size;
    uint64_t stamp;
} Block;

#define STAMPED ((size_t)256)

static void stamp(Block *block) {
    size_t length = MIN(block->size, STAMPED);
    *(uint64_t *)block->slot.record = block->stamp = 1 + random_below(255);
    memset(block->slot.block, (int)block->stamp, length);
    memset(block->slot.block + block->size - length, (int)block->stamp, length);
}

static void check_stamp(const Block *block) {
    size_t length = MIN(block->size, STAMPED);
    CHECK(*(uint64_t *)block->slot.record == block->stamp);
    CHECK(is_filled(block->slot.block, length, (int)block->stamp));
    CHECK(is_filled(block->slot.block + block->size - length, length, (int)block->stamp));
}

static void take_large(Block *block) {
    LargeLayout layout = {GAP, random_size(23) + 1, (size_t)16 << random_size(4), true};
    bool is_dirty;
    Puddle *puddle = large_create(layout, &is_dirty);
    CHECK(puddle != NULL && (uintptr_t)puddle->slots % layout.alignment == 0);
    CHECK(puddle->large.front >= GAP && puddle->large.room >= layout.room);
    CHECK(puddle->large.record == 0);
    CHECK(is_dirty || is_filled(puddle->extent.base, 2 * STAMPED + 2 * GAP, 0));
    *block = (Block){{puddle->slots, puddle->records}, layout.room, 0};
}

static void take(Cache *cache, Block *block) {
    if (random_below(30) == 0) {
        take_large(block);
    } else {
        Pool *pool = &class_pools[size_class_for(MIN(random_size(15) + GAP, LARGEST_STRIDE))];
        *block = (Block){cache_take(cache, pool), pool->capacity, 0};
        CHECK(block->slot.block != NULL && *(uint64_t *)block->slot.record == 0);
    }
    stamp(block);
}

static void resize_large(Puddle *puddle, Block *block) {
    size_t size = random_size(23) + STAMPED;
    bool may_move = random_below(2) == 0;
    if (large_resize(puddle, size, may_move)) {
        CHECK(puddle->large.room >= size && (may_move || puddle->slots == block->slot.block));
        CHECK(is_filled(puddle->slots, MIN(block->size, STAMPED), (int)block->stamp));
        block->slot.block = puddle->slots;
        block->size = size;
        stamp(block);
    }
}

static void give_back(Cache *cache, Block *block, bool may_keep) {
    check_stamp(block);
    Puddle *puddle = hash_find((uintptr_t)block->slot.block + block->size - 1, NULL);
    if (puddle->pool != NULL) {
        *(uint64_t *)block->slot.record = 0;
        cache_put(cache, puddle->bin, block->slot);
    } else if (may_keep && random_below(2) == 0) {
        resize_large(puddle, block);
        return;
    } else {
        if (random_below(2) == 0) {
            large_hollow(puddle, extent_is_worth_keeping(puddle->extent));
            CHECK(!puddle->large.is_hollow || block->slot.block[0] == 0);
        }
        large_destroy(puddle);
    }
    *block = (Block){0};
}

// Threads pass blocks to each other through this table.
static struct {
    Lock lock;
    Block block;
} places[5000];

static void take_random_step(Cache *cache, size_t step) {
    size_t i = random_below(COUNT_OF(places));
    bool is_draining = step / 20000 % 3 == 2;
    lock_acquire(&places[i].lock);
    if (places[i].block.slot.block != NULL) {
        give_back(cache, &places[i].block, !is_draining);
    } else if (!is_draining) {
        take(cache, &places[i].block);
    }
    lock_release(&places[i].lock);
    if (random_below(5000) == 0) {
        cache_flush(cache);
        purge_all();
        extents_trim();
    }
}

static void check_that_everything_comes_back(Cache *cache) {
    CHECK_NO_PROBLEM(heap_validate());
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (places[i].block.slot.block != NULL) {
            give_back(cache, &places[i].block, false);
        }
    }
    cache_flush(cache);
    extents_trim();
    cr_assert_eq(count_puddles(), 0);
    cr_assert_eq(extents_kept(), 0);
}

Test(heap, stays_valid_through_a_random_sequence) {
    static Cache caches[3] = {{.shard = 0}, {.shard = 1}, {.shard = 1}};
    for (size_t step = 0; step < steps(200000); step++) {
        Cache *cache = &caches[random_below(COUNT_OF(caches))];
        take_random_step(cache, step);
        if (step % 1000 == 0) {
            CHECK_NO_PROBLEM(heap_validate());
            CHECK_NO_PROBLEM(cache_validate(cache));
        }
    }
    cache_flush(&caches[1]);
    cache_flush(&caches[2]);
    check_that_everything_comes_back(&caches[0]);
}

static void *take_random_steps(void *number) {
    random_seed += (unsigned)(uintptr_t)number;
    static Cache caches[TEST_THREADS + 1];
    Cache *cache = &caches[(uintptr_t)number];
    cache->shard = (unsigned)((uintptr_t)number % 3);
    for (size_t step = 0; step < steps(80000); step++) {
        take_random_step(cache, step);
    }
    cache_flush(cache);
    return NULL;
}

Test(heap, stays_valid_under_threads) {
    run_on_threads(take_random_steps);
    static Cache cache;
    check_that_everything_comes_back(&cache);
}

Test(heap, the_validators_notice_damage) {
    static Cache cache;
    Slot slot = cache_take(&cache, &class_pools[3]);
    Puddle *puddle = hash_find((uintptr_t)slot.block, NULL);
    cr_assert(heap_validate() == NULL && cache_validate(&cache) == NULL);
    puddle->free_count++;
    cr_assert_not_null(heap_validate());
    cache_put(&cache, 4, slot);
    cr_assert_not_null(cache_validate(&cache));
}

Test(heap, empty_puddles_serve_another_class_and_then_go_back) {
    static Slot slots[32 * MIB / KIB];
    Pool *pool = &class_pools[size_class_for(KIB)];
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        CHECK(pool_take(pool, 0, &slots[i], 1) == 1);
        slots[i].block[0] = 1;
    }
    size_t per_puddle = hash_find((uintptr_t)slots[0].block, NULL)->slot_count;
    pools_give_back(slots, per_puddle);
    Slot other;
    pool_take(&class_pools[1], 0, &other, 1);
    cr_assert_eq((uintptr_t)other.block / GRANULE, (uintptr_t)slots[0].block / GRANULE);

    pools_give_back(slots + per_puddle, COUNT_OF(slots) - per_puddle);
    cr_assert_eq(count_puddles(), 1);
    cr_assert_leq(extents_kept(), FIRST_ALLOWANCE);
}

// The made-up puddle takes the hash's place for a granule that the block is about to grow into.
Test(heap, a_block_that_grows_is_found_although_the_hash_cannot_grow) {
    bool is_dirty;
    Puddle *puddle = large_create((LargeLayout){GAP, GRANULE, 16, true}, &is_dirty);
    char *added = puddle->extent.base + puddle->extent.size;
    Puddle *rival = puddle_descriptor_take();
    rival->extent = (Extent){.base = added + (hash_view.mask + 1) * GRANULE, .size = GRANULE};
    cr_assert(hash_publish(rival));
    size_t mask = hash_view.mask;

    struct rlimit before = run_out_of_memory();
    bool is_resized = large_resize(puddle, 4 * GRANULE, false);
    setrlimit(RLIMIT_AS, &before);
    cr_assert(is_resized && hash_view.mask == mask && puddle->is_published);
    for (size_t at = 0; at < puddle->extent.size; at += GRANULE) {
        cr_assert_eq(hash_find((uintptr_t)puddle->extent.base + at, NULL), puddle);
    }
    cr_assert_eq(hash_find((uintptr_t)rival->extent.base, NULL), rival);
    large_destroy(puddle);
    cr_assert_null(hash_find((uintptr_t)added, NULL));
}

Test(heap, impossible_requests_fail_and_leave_nothing) {
    bool is_dirty;
    cr_assert_null(large_create((LargeLayout){GAP, SIZE_MAX, 16, true}, &is_dirty));
    cr_assert_null(large_create((LargeLayout){GAP, (size_t)1 << 55, 16, true}, &is_dirty));
    cr_assert_null(large_create((LargeLayout){GAP, 1, (size_t)1 << 55, true}, &is_dirty));
    cr_assert_eq(count_puddles(), 0);
    Puddle *puddle = large_create((LargeLayout){GAP, 8 * MIB, 16, true}, &is_dirty);
    cr_assert_not(large_resize(puddle, SIZE_MAX, true));
    CHECK_NO_PROBLEM(heap_validate());
}
