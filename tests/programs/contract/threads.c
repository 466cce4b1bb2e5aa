// Threads that allocate, exit and run out of memory at once. Every case passes under glibc.
#include <stdatomic.h>
#include <sys/resource.h>

#include "allocators.h"
#include "cases.h"

#define SHELF 1024

static _Atomic(size_t *) shelf[SHELF];

// Puts a block on the shelf, and checks and frees the one that any thread had left there.
static void *swap_blocks(void *number) {
    unsigned seed = (unsigned)(uintptr_t)number;
    for (size_t turn = 0; turn < 20000; turn++) {
        size_t size = random_size(&seed);
        size_t *block = allocate((int)random_below(&seed, VALLOC),
                                 (size_t)8 << random_below(&seed, 8), sizeof size + size);
        *block = size;
        memset(block + 1, (int)size, size);
        block = atomic_exchange(&shelf[random_below(&seed, SHELF)], block);
        assert(!block || is_all(block + 1, (int)*block, *block));
        free(block);
    }
    return NULL;
}

static void frees_across_threads(void) {
    on_threads(8, swap_blocks);
    for (size_t i = 0; i < SHELF; i++)
        free(shelf[i]);
}

static pthread_key_t key;

// Sets itself again, so that it still allocates in the last round of destructors.
static void allocate_while_exiting(void *block) {
    static thread_local int rounds;
    free(block);
    free(malloc(300));
    if (++rounds < 4)
        pthread_setspecific(key, malloc(20));
}

static void *live_briefly(void *unused) {
    pthread_setspecific(key, malloc(20));
    strerror(12345); // libc frees this text after the last destructor
    return unused;
}

static void *start_short_threads(void *unused) {
    for (size_t i = 0; i < 50; i++)
        on_threads(4, live_briefly);
    return unused;
}

static void threads_come_and_go(void) {
    pthread_key_create(&key, allocate_while_exiting);
    on_threads(4, start_short_threads);
}

static pthread_barrier_t together;

static void *exhaust(void *number) {
    pthread_barrier_wait(&together);
    void **list = NULL;
    for (size_t size = 1 << 20; size >= 16; size /= 4) {
        for (void **block; (block = allocate((int)(uintptr_t)number, 64, size)); list = block)
            *block = list;
        assert(errno == ENOMEM);
    }
    pthread_barrier_wait(&together);
    for (void **next; list; list = next) {
        next = *list;
        free(list);
    }
    return NULL;
}

static void memory_runs_out(void) {
    struct rlimit limit = {300 << 20, 300 << 20};
    assert(setrlimit(RLIMIT_AS, &limit) == 0);
    pthread_barrier_init(&together, NULL, CALLS);
    on_threads(CALLS, exhaust);
    void *block = malloc(1000);
    assert(block);
    free(block);
}

int main(int argc, char **argv) {
    (void)argc;
    const Case cases[] = {CASE(frees_across_threads), CASE(threads_come_and_go),
                          CASE(memory_runs_out)};
    return RUN_CASE(cases, argv);
}
