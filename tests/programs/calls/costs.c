// Cases whose cost the tests measure, in instructions or in pages.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cases.h"

// Callgrind counts inside this function only.
NOINLINE void counted_calls(void) {
    static void *blocks[64];
    for (unsigned i = 0; i < 20000; i++) {
        free(blocks[i % 64]);
        blocks[i % 64] = malloc(8 + i % 101);
    }
}

static size_t resident_pages(char *start, size_t size) {
    size_t page = (size_t)getpagesize();
    size_t count = 0;
    for (char *at = start - (uintptr_t)start % page; at < start + size; at += page) {
        unsigned char state;
        count += mincore(at, page, &state) == 0 && (state & 1) != 0;
    }
    return count;
}

// Prints the percentage of their pages that are in memory.
static void barely_touched(void) {
    enum { COUNT = 500, SIZE = 32000 };
    size_t pages = 0;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (int i = 0; i < COUNT; i++) {
        char *block = malloc(SIZE);
        block[0] = 1;
        pages += resident_pages(block, SIZE);
    }
    printf("%zu\n", pages * (size_t)getpagesize() * 100 / ((size_t)COUNT * SIZE));
}

static void written_and_freed(void) {
    free(memset(malloc(300000), 'x', 300000));
}

static pthread_barrier_t turn;

static void *free_and_idle(void *unused) {
    for (int i = 0; i < 1500; i++)
        free(malloc(1000));
    pthread_barrier_wait(&turn);
    pause();
    return unused;
}

static void idle_threads(void) {
    pthread_barrier_init(&turn, NULL, 2);
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, free_and_idle, NULL) != 0)
            exit(1);
        pthread_barrier_wait(&turn);
    }
}

int main(int, char **argv) {
    static const Case cases[] = {CASE(counted_calls), CASE(barely_touched), CASE(written_and_freed),
                                 CASE(idle_threads)};
    return RUN_CASE(cases, argv);
}
