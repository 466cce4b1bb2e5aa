// Each entry point asks twice for SIZE bytes, and expects the first call alone to fail. The other
// cases print which of their calls failed.
#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"
#include "puddle.h"

enum { SIZE = 65536, ITEM = 1000, THREADS = 8 };

#define FAILS_ONCE(name, call)                                                                     \
    NOINLINE static void name(void) {                                                              \
        errno = 0;                                                                                 \
        assert((call) == nullptr && errno == ENOMEM);                                              \
        void *block = (call);                                                                      \
        assert(block != nullptr);                                                                  \
        free(block);                                                                               \
    }

FAILS_ONCE(by_malloc, malloc(SIZE))
FAILS_ONCE(by_calloc, calloc(2, SIZE / 2))
FAILS_ONCE(by_reallocarray, reallocarray(nullptr, 2, SIZE / 2))
FAILS_ONCE(by_memalign, memalign(64, SIZE))
FAILS_ONCE(by_aligned_alloc, aligned_alloc(64, SIZE))
FAILS_ONCE(by_valloc, valloc(SIZE))
FAILS_ONCE(by_pvalloc, pvalloc(SIZE - 1))
FAILS_ONCE(by_reserve, puddle_reserve(SIZE, (size_t)2 * SIZE))

NOINLINE static void by_pool(void) {
    puddle_pool *pool = puddle_pool_create("items", ITEM);
    errno = 0;
    assert(puddle_pool_alloc(pool) == nullptr && errno == ENOMEM);
    assert(puddle_pool_alloc(pool) != nullptr);
    puddle_pool_destroy(pool);
}

NOINLINE static void by_posix_memalign(void) {
    void *block = &block;
    assert(posix_memalign(&block, 64, SIZE) == ENOMEM && block == &block);
    assert(posix_memalign(&block, 64, SIZE) == 0);
    free(block);
}

NOINLINE static void by_realloc(void) {
    char *old = strdup("still whole");
    errno = 0;
    char *block = realloc(old, SIZE);
    assert(block == nullptr && errno == ENOMEM);
    assert(strcmp(old, "still whole") == 0 && malloc_usable_size(old) >= sizeof "still whole");
    block = realloc(old, SIZE);
    assert(block != nullptr && strcmp(block, "still whole") == 0);
    free(block);
}

NOINLINE static void try_one(int number) {
    void *block = malloc(ITEM);
    if (block == nullptr)
        printf("%d ", number);
    free(block);
}

// The two sites share their caller, and the second appears late.
NOINLINE static void series(void) {
    for (int number = 1; number <= 100; number++)
        try_one(number);
    for (int number = 101; number <= 200; number++)
        try_one(number);
    puts("done");
}

NOINLINE static void in_child(void) {
    if (fork() == 0) {
        series();
        exit(0);
    }
    wait(nullptr);
}

// Allocates until that fails, and returns the chain of blocks.
NOINLINE static void *fill(void *) {
    void **chain = nullptr;
    for (void **block; (block = malloc(ITEM)) != nullptr; chain = block)
        *block = (void *)chain;
    return (void *)chain;
}

static size_t release(void *chain) {
    size_t count = 0;
    for (void *next; chain != nullptr; chain = next, count++) {
        next = *(void **)chain;
        free(chain);
    }
    return count;
}

// For a heap_limit of exactly 1,000 items.
static void up_to_the_limit(void) {
    char *arena = malloc(ITEM); // the items of a program's own pool make no room
    for (int i = 0; i < 10; i++) {
        puddle_item_add(arena, ITEM / 2);
        puddle_item_release(arena);
    }
    free(arena);
    assert(release(fill(nullptr)) == 1000);
    char *block = malloc((size_t)600 * ITEM);
    block = realloc(block, (size_t)1000 * ITEM);
    assert(block != nullptr && malloc(1) == nullptr);
    char *larger = realloc(block, (size_t)1000 * ITEM + 1);
    assert(larger == nullptr && errno == ENOMEM);
    block = realloc(block, ITEM);
    assert(block != nullptr && release(fill(nullptr)) == 999);
    free(block);
}

static pthread_barrier_t together;

static void *fill_with_others(void *) {
    pthread_barrier_wait(&together);
    void *chain = fill(nullptr);
    pthread_barrier_wait(&together); // joining a thread may free memory
    return chain;
}

// Prints the live bytes when every thread has been refused.
static void threads_up_to_the_limit(void) {
    pthread_t threads[THREADS];
    void *chains[THREADS];
    pthread_barrier_init(&together, nullptr, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        assert(pthread_create(&threads[i], nullptr, fill_with_others, nullptr) == 0);
    uint64_t before = puddle_get_stats().live_bytes;
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], &chains[i]);
    size_t count = 0;
    for (int i = 0; i < THREADS; i++)
        count += release(chains[i]);
    printf("%zu\n", (size_t)before + count * ITEM);
}

int main(int, char **argv) {
    static const Case cases[] = {
        CASE(by_malloc),         CASE(by_calloc),        CASE(by_reallocarray),
        CASE(by_memalign),       CASE(by_aligned_alloc), CASE(by_valloc),
        CASE(by_pvalloc),        CASE(by_reserve),       CASE(by_pool),
        CASE(by_posix_memalign), CASE(by_realloc),       CASE(series),
        CASE(in_child),          CASE(up_to_the_limit),  CASE(threads_up_to_the_limit)};
    return RUN_CASE(cases, argv);
}
