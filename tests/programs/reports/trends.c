// Heaps that change over time in known ways. Usage: trends CASE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cases.h"

#define MIB ((size_t)1 << 20)
#define MILLISECOND 1000

static void *volatile kept[4096];
static size_t kept_count;

static void steps(void) {
    kept[0] = malloc(50 * MIB);
    usleep(400 * MILLISECOND);
    kept[1] = malloc(30 * MIB);
    usleep(200 * MILLISECOND);
    free(kept[0]);
    free(kept[1]);
    usleep(200 * MILLISECOND);
}

static void steps_of_small_blocks(void) {
    for (size_t i = 0; i < 4096; i++)
        kept[i] = malloc(1024);
    usleep(400 * MILLISECOND);
    for (size_t i = 0; i < 4096; i++)
        free(kept[i]);
    usleep(400 * MILLISECOND);
}

static NOINLINE void warm_up(void) {
    kept[kept_count++] = malloc(16);
}

static NOINLINE void request(void) {
    kept[kept_count++] = malloc(100000);
}

static void repeat(void (*work)(void), int times) {
    for (int i = 0; i < times; i++) {
        work();
        usleep(10 * MILLISECOND);
    }
}

static void growth_for_long(void) {
    repeat(request, 110);
}

static void late_growth(void) {
    repeat(warm_up, 60);
    repeat(request, 60);
}

// Each value of `path` reaches `request` by a stack of its own. The empty assembly keeps the
// compiler from merging the calls, or making them jumps.
static NOINLINE void route(size_t path, int levels) {
    if (levels == 0) {
        request();
    } else if (path % 2 == 0) {
        __asm__ volatile("" : : "i"(0));
        route(path / 2, levels - 1);
        __asm__ volatile("" : : "i"(0));
    } else {
        __asm__ volatile("" : : "i"(1));
        route(path / 2, levels - 1);
        __asm__ volatile("" : : "i"(1));
    }
    __asm__ volatile("");
}

static void take_new_route(void) {
    route(kept_count, 8);
}

static void growth_by_many_stacks(void) {
    repeat(take_new_route, 120);
}

static void serve_and_free(void) {
    void *volatile block = malloc(100000);
    free(block);
}

static void growth_that_stops(void) {
    repeat(request, 30);
    repeat(serve_and_free, 100);
}

static void *work_under_a_name(void *name) {
    pthread_setname_np(pthread_self(), name);
    free(kept[0] = malloc(16));
    return NULL;
}

static void named_threads(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work_under_a_name, "has\033ended");
    pthread_join(thread, NULL);
    work_under_a_name("carries-on");
}

int main(int argc, char **argv) {
    (void)argc;
    static const Case cases[] = {
        CASE(steps),        CASE(steps_of_small_blocks), CASE(growth_for_long),
        CASE(late_growth),  CASE(growth_by_many_stacks), CASE(growth_that_stops),
        CASE(named_threads)};
    return RUN_CASE(cases, argv);
}
