// What the tests of the library's own layers share. Each case runs in a process of its own.
#pragma once

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <valgrind/valgrind.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "chance.h"
#include "os/own_memory.h"
#include "os/pages.h"

// Criterion's assertions allocate even when they hold, which is too slow for an inner loop.
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            cr_assert_fail("%s", #condition);                                                      \
        }                                                                                          \
    } while (0)

#define CHECK_NO_PROBLEM(validator)                                                                \
    do {                                                                                           \
        const char *problem = validator;                                                           \
        if (problem != NULL) {                                                                     \
            cr_assert_fail("%s", problem);                                                         \
        }                                                                                          \
    } while (0)

// The length of a random sequence, which is shorter under Valgrind.
static inline size_t steps(size_t native) {
    return RUNNING_ON_VALGRIND ? native / 20 : native;
}

static inline bool is_filled(const void *bytes, size_t size, int value) {
    const unsigned char *first = bytes;
    return size == 0 || (*first == (unsigned char)value && memcmp(first, first + 1, size - 1) == 0);
}

static inline size_t resident_pages(void *start, size_t size) {
    size_t count = 0;
    for (size_t at = 0; at < size; at += page_size()) {
        unsigned char state = 0;
        count += mincore((char *)start + at, 1, &state) == 0 && (state & 1) != 0;
    }
    return count;
}

// Memory in ordinary pages, whatever the system's policy on huge ones.
static inline char *map_small_pages(size_t count) {
    char *start = pages_map(count * page_size());
    cr_assert_not_null(start);
    madvise(start, count * page_size(), MADV_NOHUGEPAGE);
    return start;
}

// Makes every new mapping fail, and uses up what Puddle has mapped for its tables. Criterion cannot
// assert until the returned limit is put back.
static inline struct rlimit run_out_of_memory(void) {
    if (RUNNING_ON_VALGRIND) {
        cr_skip_test("Valgrind's own mappings would fail too");
    }
    struct rlimit before;
    CHECK(getrlimit(RLIMIT_AS, &before) == 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, before.rlim_max}) == 0);
    while (own_reserve(page_size()) != NULL) {
    }
    return before;
}

#define TEST_THREADS 4

// Runs `work` on several threads at once, each given its number as a pointer.
static inline void run_on_threads(void *(*work)(void *number)) {
    pthread_t threads[TEST_THREADS];
    for (uintptr_t i = 0; i < TEST_THREADS; i++) {
        cr_assert_eq(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    }
    for (size_t i = 0; i < TEST_THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}
