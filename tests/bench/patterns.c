#include "patterns.h"

#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Weak, so that one program serves every peer. Only Puddle is given the patterns that call these.
#define PUDDLE_API extern __attribute__((weak))
#include "puddle.h"

#define BATCH 1024
#define WORKING_SET (1 << 16)
#define PAGE 4096

static thread_local uint64_t random_state = 1;

static size_t random_below(size_t limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)((random_state >> 32) * limit >> 32);
}

// 16 to 2,048 bytes, with each doubling equally likely.
static size_t random_size(void) {
    size_t least = (size_t)16 << random_below(7);
    return least + random_below(least);
}

static void require(bool holds, const char *promise) {
    if (!holds)
        errx(1, "broken: %s", promise);
}

// A block holds its own address from when it is allocated until it is released.
static void *signed_block(void *block) {
    require(block, "there is memory");
    *(void **)block = block;
    return block;
}

static void release(void *block) {
    require(*(void **)block == block, "a block keeps its contents");
    free(block);
}

static void release_all(void **blocks, size_t count) {
    for (size_t i = 0; i < count; i++)
        release(blocks[i]);
}

static size_t pairs(void) {
    for (size_t i = 0; i < BATCH; i++)
        release(signed_block(malloc(16 + i % 8 * 16)));
    return BATCH;
}

static thread_local void **working_set;

static void mixed_begin(void) {
    working_set = malloc(WORKING_SET * sizeof *working_set);
    require(working_set, "there is memory");
    for (size_t i = 0; i < WORKING_SET; i++)
        working_set[i] = signed_block(malloc(random_size()));
}

static size_t mixed(void) {
    for (size_t i = 0; i < BATCH; i++) {
        void **victim = &working_set[random_below(WORKING_SET)];
        release(*victim);
        *victim = signed_block(malloc(random_size()));
    }
    return BATCH;
}

static void mixed_end(void) {
    release_all(working_set, WORKING_SET);
    free(working_set);
}

#define TRAYS 8

// Trays of blocks on their way from a producer to its consumer. An empty tray ends the consumer.
typedef struct {
    void *trays[TRAYS][BATCH];
    size_t produced;
    sem_t vacant, filled;
    pthread_t consumer;
} Conveyor;

static thread_local Conveyor *conveyor;

static void *consume(void *argument) {
    Conveyor *from = argument;
    for (size_t consumed = 0;; consumed++) {
        sem_wait(&from->filled);
        void **tray = from->trays[consumed % TRAYS];
        if (!tray[0])
            return NULL;
        release_all(tray, BATCH);
        sem_post(&from->vacant);
    }
}

static void **vacant_tray(void) {
    sem_wait(&conveyor->vacant);
    return conveyor->trays[conveyor->produced++ % TRAYS];
}

static void handoff_begin(void) {
    conveyor = calloc(1, sizeof *conveyor);
    require(conveyor, "there is memory");
    sem_init(&conveyor->vacant, 0, TRAYS);
    sem_init(&conveyor->filled, 0, 0);
    require(pthread_create(&conveyor->consumer, NULL, consume, conveyor) == 0, "threads start");
}

static size_t handoff(void) {
    void **tray = vacant_tray();
    for (size_t i = 0; i < BATCH; i++)
        tray[i] = signed_block(malloc(16 + i % 8 * 16));
    sem_post(&conveyor->filled);
    return BATCH;
}

static size_t wide_handoff(void) {
    void **tray = vacant_tray();
    for (size_t i = 0; i < BATCH; i++)
        tray[i] = signed_block(malloc(8 + random_below(16000 - 8)));
    sem_post(&conveyor->filled);
    return BATCH;
}

static void handoff_end(void) {
    vacant_tray()[0] = NULL;
    sem_post(&conveyor->filled);
    pthread_join(conveyor->consumer, NULL);
    free(conveyor);
}

// Frees half of what it allocates, and leaves the rest to the thread that outlives it.
static void *live_briefly(void *argument) {
    void **blocks = argument;
    for (size_t i = 0; i < BATCH; i++)
        blocks[i] = signed_block(malloc(random_size()));
    release_all(blocks + BATCH / 2, BATCH / 2);
    return NULL;
}

static size_t churn(void) {
    void *blocks[BATCH];
    pthread_t thread;
    require(pthread_create(&thread, NULL, live_briefly, blocks) == 0, "threads start");
    pthread_join(thread, NULL);
    release_all(blocks, BATCH / 2);
    return BATCH;
}

// A server's connections: each generation of threads replaces blocks that earlier ones allocated.
enum { ESTATE_BLOCKS = 5000, GENERATION_OPERATIONS = 10 * ESTATE_BLOCKS };

typedef struct {
    void *blocks[ESTATE_BLOCKS];
    uint64_t random_state;
} Estate;

static thread_local Estate *estate;

static void *estate_block(void) {
    return signed_block(malloc(8 + random_below(1000 - 8)));
}

static void inherit_begin(void) {
    estate = calloc(1, sizeof *estate);
    require(estate, "there is memory");
    for (size_t i = 0; i < ESTATE_BLOCKS; i++)
        estate->blocks[i] = estate_block();
}

static void *live_a_generation(void *argument) {
    Estate *inherited = argument;
    random_state = inherited->random_state;
    for (size_t i = 0; i < GENERATION_OPERATIONS; i++) {
        void **victim = &inherited->blocks[random_below(ESTATE_BLOCKS)];
        release(*victim);
        *victim = estate_block();
    }
    inherited->random_state = random_state;
    return NULL;
}

static size_t inherit(void) {
    pthread_t heir;
    require(pthread_create(&heir, NULL, live_a_generation, estate) == 0, "threads start");
    pthread_join(heir, NULL);
    return GENERATION_OPERATIONS;
}

static void inherit_end(void) {
    release_all(estate->blocks, ESTATE_BLOCKS);
    free(estate);
}

// Buffers of 5 to 25 MiB, each written whole, and replaced at random.
enum { LIVE_BUFFERS = 20, BUFFERS_IN_BATCH = 8 };

static thread_local void *live_buffers[LIVE_BUFFERS];

static void *written_buffer(void) {
    size_t size = (5 << 20) + random_below(20 << 20);
    return signed_block(memset(signed_block(malloc(size)), 1, size));
}

static void buffers_begin(void) {
    for (size_t i = 0; i < LIVE_BUFFERS; i++)
        live_buffers[i] = written_buffer();
}

static size_t replace_buffers(void) {
    for (size_t i = 0; i < BUFFERS_IN_BATCH; i++) {
        void **victim = &live_buffers[random_below(LIVE_BUFFERS)];
        release(*victim);
        *victim = written_buffer();
    }
    return BUFFERS_IN_BATCH;
}

static void buffers_end(void) {
    release_all(live_buffers, LIVE_BUFFERS);
}

// One block of each doubling from 64 KiB to 64 MiB, with its first 64 KiB and last byte touched.
static size_t large(void) {
    enum { SMALLEST = 64 << 10, DOUBLINGS = 11 };
    void *blocks[DOUBLINGS];
    for (size_t i = 0; i < DOUBLINGS; i++) {
        size_t size = (size_t)SMALLEST << i;
        char *block = blocks[i] = signed_block(malloc(size));
        for (size_t offset = PAGE; offset < SMALLEST; offset += PAGE)
            block[offset] = 1;
        block[size - 1] = 1;
    }
    release_all(blocks, DOUBLINGS);
    return DOUBLINGS;
}

// Appends to four buffers in turn, so that none simply grows into the top of the heap.
static size_t append(void *(*start)(size_t size, size_t capacity)) {
    enum { BUFFERS = 4, STEP = 24, CAPACITY = STEP * BATCH };
    char *buffers[BUFFERS];
    for (size_t i = 0; i < BUFFERS; i++)
        buffers[i] = signed_block(start(STEP, CAPACITY));
    for (size_t size = STEP; size < CAPACITY; size += STEP)
        for (size_t i = 0; i < BUFFERS; i++) {
            buffers[i][size - 1] = (char)size;
            buffers[i] = realloc(buffers[i], size + STEP);
            require(buffers[i] && buffers[i][size - 1] == (char)size, "realloc keeps contents");
        }
    for (size_t i = 0; i < BUFFERS; i++)
        free(buffers[i]);
    return BUFFERS * BATCH;
}

static void *unreserved(size_t size, size_t capacity) {
    (void)capacity;
    return malloc(size);
}

static size_t growth(void) {
    return append(unreserved);
}

static size_t reserved_growth(void) {
    return append(puddle_reserve);
}

static size_t zeroed(void) {
    void *blocks[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        size_t size = random_size();
        char *block = calloc(1, size);
        require(block && !block[0] && !block[size - 1], "calloc gives zeros");
        block[size - 1] = 1;
        blocks[i] = signed_block(block);
    }
    release_all(blocks, BATCH);
    return BATCH;
}

static size_t aligned(void) {
    void *blocks[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        size_t alignment = (size_t)32 << i % 8;
        // Odd, because mimalloc 2.0.9 misaligns some sizes that are multiples of the alignment.
        size_t size = random_size() | 1;
        require(posix_memalign(&blocks[i], alignment, size) == 0, "there is memory");
        require((uintptr_t)signed_block(blocks[i]) % alignment == 0, "blocks are aligned");
    }
    release_all(blocks, BATCH);
    return BATCH;
}

__attribute__((noinline)) static size_t pairs_below(int frames) {
    // Read after the call, which keeps the recursion from becoming a loop.
    volatile size_t operations = frames > 1 ? pairs_below(frames - 1) : pairs();
    return operations;
}

static size_t depth_5(void) {
    return pairs_below(5);
}

static size_t depth_30(void) {
    return pairs_below(30);
}

static size_t depth_100(void) {
    return pairs_below(100);
}

// Build many 24-byte items, add them up, release them: as a list from malloc, and as a pool.
typedef struct Item {
    struct Item *next;
    size_t weight, spare;
} Item;

static size_t listed_items(void) {
    Item *list = NULL;
    for (size_t i = 0; i < WORKING_SET; i++) {
        Item *item = malloc(sizeof *item);
        require(item, "there is memory");
        *item = (Item){.next = list, .weight = 1};
        list = item;
    }
    size_t total = 0;
    for (const Item *item = list; item; item = item->next)
        total += item->weight;
    for (Item *next; list; list = next) {
        next = list->next;
        free(list);
    }
    return total;
}

static void weigh(void *item, void *total) {
    *(size_t *)total += ((Item *)item)->weight;
}

static size_t pooled_items(void) {
    puddle_pool *pool = puddle_pool_create("items", sizeof(Item));
    require(pool, "there is memory");
    for (size_t i = 0; i < WORKING_SET; i++) {
        Item *item = puddle_pool_alloc(pool);
        require(item, "there is memory");
        *item = (Item){.weight = 1};
    }
    size_t total = 0;
    puddle_pool_each(pool, weigh, &total);
    require(total == WORKING_SET, "a walk visits each item once");
    puddle_pool_destroy(pool);
    return total;
}

static const Pattern patterns[] = {
    {"pairs", .batch = pairs},
    {"mixed", .batch = mixed, .begin = mixed_begin, .end = mixed_end},
    {"handoff", .batch = handoff, .begin = handoff_begin, .end = handoff_end,
     .brings_partner = true},
    {"wide-handoff", .batch = wide_handoff, .begin = handoff_begin, .end = handoff_end,
     .brings_partner = true},
    {"churn", .batch = churn},
    {"inherit", .batch = inherit, .begin = inherit_begin, .end = inherit_end},
    {"buffers", .batch = replace_buffers, .begin = buffers_begin, .end = buffers_end},
    {"large", .batch = large},
    {"growth", .batch = growth},
    {"calloc", .batch = zeroed},
    {"aligned", .batch = aligned},
    {"depth-5", .batch = depth_5},
    {"depth-30", .batch = depth_30},
    {"depth-100", .batch = depth_100},
    {"reserved-growth", .batch = reserved_growth},
    {"listed-items", .batch = listed_items},
    {"pooled-items", .batch = pooled_items},
};

const Pattern *pattern_named(const char *name) {
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (strcmp(patterns[i].name, name) == 0)
            return &patterns[i];
    return NULL;
}
