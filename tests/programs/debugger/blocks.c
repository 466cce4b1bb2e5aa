// Holds one block of each kind in a variable, for a debugger to ask about. It then waits, dies or
// stops at `ready`, as its argument says.
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define PUDDLE_OPTIONAL
#include "puddle.h"

char *small;
char *freed;
char *overrun;
char *scribbled;
char *large;
char *freed_large;
char *aligned;
char *grown;
char *item;
char *marked;
char **stale;
char *mapping;
char *arena;

static volatile size_t past_overrun = 100;

NOINLINE static void make_blocks(void) {
    small = malloc(40);
    freed = malloc(200);
    overrun = malloc(100);
    scribbled = malloc(300);
    large = malloc(5 << 20);
    freed_large = malloc(200000);
    aligned = aligned_alloc(4096, 8192);
    grown = realloc(calloc(1, 10), 3000);
    item = puddle_pool_alloc(puddle_pool_create("nodes", 24));
    puddle_mark_push("Parser", "read");
    marked = malloc(56);
    puddle_mark_pop();
    stale = malloc(400);
    mapping = mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    arena = malloc(1000);
    for (size_t at = 0; at < 1000; at += 100)
        puddle_item_add(arena + at, 50);
}

NOINLINE static void drop_blocks(void) {
    free(freed);
    free(scribbled);
    free(freed_large);
    free(stale);
    puddle_item_release(arena + 300);
    __asm__ volatile("");
}

NOINLINE void ready(void) {
    __asm__ volatile("");
}

static void crash(void) {
    *(volatile char *)past_overrun = 1;
}

static void crash_in_child(void) {
    if (fork() == 0)
        crash();
    wait(NULL);
}

static void damage(void) {
    memset(overrun + past_overrun, 1, 3);
    memset(scribbled + 17, 1, 2);
    ready();
}

static void touch_freed(void) {
    ((volatile char *)freed)[8] = 1;
}

static void follow_stale(void) {
    ((volatile char *)stale[1])[8] = 1;
}

static void stay(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
}

int main(int, char **argv) {
    static const Case cases[] = {CASE(ready),  CASE(crash),       CASE(crash_in_child),
                                 CASE(damage), CASE(touch_freed), CASE(follow_stale),
                                 CASE(stay)};
    make_blocks();
    drop_blocks();
    return RUN_CASE(cases, argv);
}
