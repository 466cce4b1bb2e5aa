// Cases whose true figures are known. Each function of note makes its allocations itself.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "cases.h"

#define MIB (1 << 20)

void *volatile kept[20000];
static size_t kept_count;

static void keep(void *block) {
    kept[kept_count++] = block;
}

static void rest(long milliseconds) {
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static NOINLINE void before_the_peak(void) {
    free(malloc(2 * MIB));
}

static NOINLINE void at_the_peak(void) {
    void *blocks[30];
    for (size_t i = 0; i < 30; i++) {
        blocks[i] = malloc(100000);
    }
    for (size_t i = 0; i < 30; i++) {
        free(blocks[i]);
    }
}

static NOINLINE void after_the_peak(void) {
    keep(malloc(MIB));
}

static NOINLINE void peak(void) {
    keep(malloc(777));
    before_the_peak();
    at_the_peak();
    after_the_peak();
}

// Only the inner block of each pair is freed before the next allocation.
static NOINLINE void temporaries(void) {
    for (int i = 0; i < 3000; i++) {
        void *outer = malloc(100);
        free(malloc(24));
        free(outer);
    }
}

static NOINLINE void append(void) {
    char *text = NULL;
    for (volatile size_t size = 1; size <= 50001; size++) {
        text = realloc(text, size); // NOLINT(bugprone-suspicious-realloc-usage)
    }
    free(text);
}

static NOINLINE void double_twice(void) {
    char *text = NULL;
    for (volatile size_t size = 16; size <= 64; size *= 2) {
        text = realloc(text, size); // NOLINT(bugprone-suspicious-realloc-usage)
    }
    free(text);
}

static NOINLINE void growth(void) {
    append();
    for (volatile int i = 0; i < 2000; i++) {
        double_twice();
    }
}

static NOINLINE void many_alike(void) {
    for (int i = 0; i < 10000; i++) {
        keep(malloc(24));
    }
}

static void *consume(void *unused) {
    for (size_t i = 0; i < 4000; i++) {
        free(kept[i]);
        kept[i] = NULL;
    }
    return unused;
}

static NOINLINE void hand_over(void) {
    many_alike();
    pthread_t consumer;
    pthread_create(&consumer, NULL, consume, NULL);
    pthread_join(consumer, NULL);
}

static NOINLINE void lifetimes(void) {
    for (volatile int i = 0; i < 5; i++) {
        void *block = malloc(10);
        rest(20);
        free(block);
    }
}

// It is held by a pointer past a header, as redis holds its strings.
static NOINLINE void trickle(void) {
    keep((char *)calloc(1, 200) + 3);
}

static NOINLINE void slow_leak(void) {
    keep(calloc(8, MIB));
    for (int round = 0; round < 1200; round++) {
        for (int i = 0; i < 100; i++) {
            free(malloc(50));
        }
        if (round % 30 == 0) {
            trickle();
        }
        rest(1);
    }
}

// Leaves every other slot of its puddles free, and a large block untouched.
static NOINLINE void fragment(void) {
    for (int i = 0; i < 20000; i++) {
        keep(memset(malloc(1000), 1, 1000));
    }
    for (size_t i = 0; i < kept_count; i += 2) {
        free(kept[i]);
        kept[i] = NULL;
    }
    kept[0] = malloc(64 * MIB);
}

int main(int argc, char **argv) {
    static const Case cases[] = {CASE(peak),      CASE(temporaries), CASE(growth),  CASE(hand_over),
                                 CASE(lifetimes), CASE(slow_leak),   CASE(fragment)};
    return argc > 1 ? RUN_CASE(cases, argv) : 2;
}
