// A program with a pool of its own. The second argument says where that lies.
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#ifdef BY_CLIENT_REQUESTS
#define PUDDLE_OPTIONAL
#include <valgrind/valgrind.h>
#define ADD(start, size) VALGRIND_MALLOCLIKE_BLOCK(start, size, 0, 0)
#define RESIZE(start, old_size, size) VALGRIND_RESIZEINPLACE_BLOCK(start, old_size, size, 0)
#define RELEASE(start) VALGRIND_FREELIKE_BLOCK(start, 0)
#else
#define ADD(start, size) puddle_item_add(start, size)
#define RESIZE(start, old_size, size) puddle_item_resize(start, size)
#define RELEASE(start) puddle_item_release(start)
#endif
#include <puddle.h>

#define ARENA_SIZE 65536
#define SLOT 256
#define THREADS 4

static char global_arena[ARENA_SIZE] __attribute__((aligned(16)));
static const char *home;
char *volatile arena;
void *volatile kept;
char *volatile kept_inside;

// No item lies at the very start, to which `arena` points.
static char *slot(size_t index) {
    return arena + SLOT * (index + 1);
}

NOINLINE void **take(size_t index, size_t size) {
    char *item = slot(index);
    ADD(item, size);
    return memset(item, 0, size);
}

NOINLINE void give_back(void *item) {
    RELEASE(item);
}

NOINLINE void open_arena(void) {
    arena = strcmp(home, "heap") == 0     ? malloc(ARENA_SIZE)
            : strcmp(home, "global") == 0 ? global_arena
                                          : mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void kinds(void) {
    void **lost = take(0, 100);
    lost[0] = take(1, 20);
    lost[1] = malloc(30);
    kept_inside = (char *)take(2, 48) + 20;
    void **reachable = kept = take(3, 72);
    reachable[0] = take(4, 88);
    reachable[1] = malloc(1000);
    give_back(take(5, 200));
}

void cycle(void) {
    void **first = take(0, 24);
    void **second = first[0] = take(1, 24);
    second[0] = first;
}

void stale_pointer(void) {
    void **item = take(0, 64);
    item[3] = malloc(77);
    give_back(item);
}

// The new item covers only a part of the old one.
void stale_pointer_beside_reuse(void) {
    stale_pointer();
    kept = take(0, 8);
}

void whole_pool_lost(void) {
    *(void **)arena = take(0, 40);
    arena = NULL;
}

void resized(void) {
    void **item = take(0, 16);
    RESIZE(item, 16, 120);
    item[10] = malloc(5);
}

void empty_item(void) {
    kept = take(0, 0);
    take(1, 0);
}

void nested(void) {
    take(0, 2 * SLOT);
    take(0, 16);
    kept = take(1, 32);
}

void ignored(void) {
    void **item = take(0, 32);
    item[0] = malloc(9);
    puddle_ignore(item + 1);
    take(1, 16);
}

void arena_reset(void) {
    take(0, 32)[1] = malloc(11);
    take(1, 32);
    take(2, 48);
    puddle_item_release_all(slot(0), 2 * SLOT);
}

// The order in which GLib does it.
void released_after_its_memory(void) {
    void *item = take(0, 32);
    take(1, 32);
    if (strcmp(home, "heap") == 0)
        free(arena);
    else
        munmap(arena, ARENA_SIZE);
    give_back(item);
}

void block_shrinks(void) {
    take(0, 40);
    take(200, 50);
    char *before = arena;
    arena = realloc(arena, ARENA_SIZE * 3 / 4);
    assert(arena == before);
}

// Only the free list leads to the second block.
void free_list(void) {
    char *other = malloc(100);
    ADD(other, 32);
    give_back(other);
    void **first = take(0, 32);
    give_back(first);
    first[0] = other;
}

void released_twice(void) {
    void *item = take(0, 32);
    give_back(item);
    give_back(item);
}

void released_inside(void) {
    kept = take(0, 32);
    give_back(slot(0) + 8);
}

void released_unknown(void) {
    give_back(slot(7));
}

void too_large(void) {
    ADD(kept = slot(0), ARENA_SIZE);
}

void forked(void) {
    void *inherited = take(0, 24);
    take(1, 40);
    if (fork() == 0) {
        give_back(inherited);
        take(2, 56);
        return;
    }
    wait(NULL);
    give_back(inherited);
}

// Each thread takes its own slots, and releases what it finds in a shared place.
static void *churn(void *first) {
    static void *shared;
    for (size_t round = 0; round < 5000; round++) {
        give_back(take((size_t)first + round % 8, 1 + round % SLOT));
        char *block = malloc(64);
        ADD(block + 16, 32);
        char *item = __atomic_exchange_n(&shared, block + 16, __ATOMIC_ACQ_REL);
        if (item) {
            give_back(item);
            free(item - 16);
        }
    }
    take((size_t)first, 10);
    return NULL;
}

void threads(void) {
    pthread_t workers[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, churn, (void *)(8 * i));
    for (int scan = 0; scan < 5; scan++)
        puddle_snapshot("midway.snapshot");
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
}

// Whatever is said about a block's items, its bytes are live once, and go when it goes.
void counted_once(void) {
    unsigned seed = 1;
    puddle_stats before = puddle_get_stats();
    for (int round = 0; round < 200; round++) {
        char *block = malloc(4096);
        for (int step = 0; step < 100; step++) {
            char *start = block + rand_r(&seed) % 32 * 64;
            size_t size = 2048 >> rand_r(&seed) % 3 * 3 >> rand_r(&seed) % 2;
            ADD(start, size);
            if (step % 5 == 1)
                RESIZE(start, size, rand_r(&seed) % 2048);
            if (step % 3 == 0)
                RELEASE(start);
            if (step % 30 == 0)
                puddle_item_release_all(start, 700);
            assert(puddle_get_stats().live_bytes == before.live_bytes + 4096);
        }
        free(realloc(block, round % 2 ? 2500 : 9000));
        assert(puddle_get_stats().live_bytes == before.live_bytes);
        assert(puddle_get_stats().live_blocks == before.live_blocks);
    }
}

// The case's dead frames hold the addresses of its items.
NOINLINE static void wipe_stack(void) {
    char stack[16384];
    explicit_bzero(stack, sizeof stack);
}

int main(int argc, char **argv) {
    static const Case cases[] = {CASE(kinds),
                                 CASE(cycle),
                                 CASE(stale_pointer),
                                 CASE(stale_pointer_beside_reuse),
                                 CASE(whole_pool_lost),
                                 CASE(resized),
                                 CASE(empty_item),
                                 CASE(nested),
                                 CASE(ignored),
                                 CASE(arena_reset),
                                 CASE(released_after_its_memory),
                                 CASE(block_shrinks),
                                 CASE(free_list),
                                 CASE(released_twice),
                                 CASE(released_inside),
                                 CASE(released_unknown),
                                 CASE(too_large),
                                 CASE(forked),
                                 CASE(threads),
                                 CASE(counted_once)};
    home = argc > 2 ? argv[2] : "heap";
    open_arena();
    int status = RUN_CASE(cases, argv);
    wipe_stack();
    return status;
}
