// Many blocks. Their sizes are ones that libc does not ask for, so an option can choose just them.
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define SIZE 7001
#define SPARE_MAPPINGS 200

NOINLINE char *obtain(size_t size) {
    char *block = malloc(size);
    assert(block);
    return block;
}

NOINLINE char *obtain_elsewhere(size_t size) {
    return memset(obtain(size), 0, size);
}

// Ten blocks of each of three sizes, from each of two sites, which the log names as it lists leaks.
static void assorted(void) {
    for (volatile size_t i = 0; i < 30; i++) {
        obtain(SIZE + i % 3);
        obtain_elsewhere(SIZE + i % 3);
    }
}

// More blocks in all than there can be mappings, but few at a time.
static void churn(void) {
    for (int i = 0; i < 80000; i++) {
        free(obtain(SIZE));
    }
}

static void some(void) {
    for (int i = 0; i < 10000; i++) {
        free(obtain(SIZE));
        free(obtain(SIZE + 1));
    }
}

static void read_long_after_free(void) {
    volatile char *stale = obtain(SIZE);
    free((char *)stale);
    for (int i = 0; i < 500; i++)
        free(obtain(SIZE));
    (void)*stale;
}

static void freed_twice(void) {
    char *block = obtain(SIZE);
    free(block);
    free(block);
}

static size_t mapping_limit(void) {
    size_t limit = 0;
    FILE *file = fopen("/proc/sys/vm/max_map_count", "r");
    assert(file && fscanf(file, "%zu", &limit) == 1 && fclose(file) == 0);
    return limit;
}

// Pages of alternating protection cannot merge.
static void make_mappings(size_t count) {
    size_t page = getpagesize();
    char *area = mmap(NULL, count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(area != MAP_FAILED);
    for (size_t i = 0; i < count; i += 2)
        assert(mprotect(area + i * page, page, PROT_READ) == 0);
}

// The last block is overrun, and the program must still be able to map memory of its own.
static void hold(size_t count) {
    char **blocks = calloc(count, sizeof *blocks);
    for (size_t i = 0; i < count; i++)
        blocks[i] = obtain(SIZE);
    blocks[count - 1][SIZE] = 'x';
    make_mappings(SPARE_MAPPINGS);
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
    free(blocks);
    printf("%zu\n", count);
}

static void blocks_reach_the_limit(void) {
    hold(mapping_limit());
}

static void the_program_nears_the_limit(void) {
    free(obtain(SIZE));
    make_mappings(mapping_limit() - 3000);
    hold(5000);
}

// Sizes on both sides of the page size and of the largest class, through every kind of resize.
static void *exercise(void *unused) {
    static const size_t sizes[] = {1, 24, 4096, 4097, 100, 70000, 300000, 65536, 9};
    unsigned char *block = NULL;
    size_t old_size = 0;
    for (size_t i = 0; i < 180; i++) {
        size_t size = sizes[i % 9];
        block = realloc(block, size);
        assert((uintptr_t)block % 16 == 0 && malloc_usable_size(block) == size);
        for (size_t at = 0; at < size && at < old_size; at += 61)
            assert(block[at] == (unsigned char)i);
        memset(block, (int)i + 1, old_size = size);

        char *zeros = calloc(size, 1);
        assert(zeros[0] == 0 && zeros[size - 1] == 0);
        free(memset(zeros, 1, size));

        size_t alignment = (size_t)32 << i % 14;
        char *aligned = memalign(alignment, size);
        assert(aligned && (uintptr_t)aligned % alignment == 0);
        free(memset(aligned, 1, size));
    }
    free(block);
    return unused;
}

static void threads_and_forks(void) {
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        assert(pthread_create(&threads[i], NULL, exercise, NULL) == 0);
    for (int i = 0; i < 3; i++) {
        int status;
        char *inherited = obtain(SIZE);
        pid_t child = fork();
        free(inherited);
        if (child == 0) {
            free(obtain(SIZE));
            _exit(0);
        }
        assert(waitpid(child, &status, 0) == child && status == 0);
    }
    for (int i = 0; i < 3; i++)
        assert(pthread_join(threads[i], NULL) == 0);
}

static void reachability(void) {
    static void **volatile kept;
    kept = (void **)obtain(24);
    kept[2] = obtain(100);
    ((void *volatile *)obtain(40))[4] = obtain(SIZE);
    free(obtain(SIZE));
}

int main(int argc, char **argv) {
    (void)argc;
    static const Case cases[] = {CASE(assorted),
                                 CASE(churn),
                                 CASE(some),
                                 CASE(freed_twice),
                                 CASE(read_long_after_free),
                                 CASE(blocks_reach_the_limit),
                                 CASE(the_program_nears_the_limit),
                                 CASE(threads_and_forks),
                                 CASE(reachability)};
    return RUN_CASE(cases, argv);
}
