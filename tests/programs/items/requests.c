// Valgrind's client requests, beyond those that pools.c makes.
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#include "cases.h"

#define NOT_PERMITTED 77
#define SET_MDWE 65 // prctl's PR_SET_MDWE, of Linux 6.3

static char **arguments;
static int pool, other_pool;
static char *volatile arena;
static void *volatile kept;

NOINLINE void *take(const void *from, size_t offset, size_t size) {
    VALGRIND_MEMPOOL_ALLOC(from, arena + offset, size);
    return memset(arena + offset, 0, size);
}

NOINLINE static void wipe_stack(void) {
    char stack[16384];
    explicit_bzero(stack, sizeof stack);
}

void answers(void) {
    errno = EDOM;
    printf("running=%u exists=%u,%u", RUNNING_ON_VALGRIND, VALGRIND_MEMPOOL_EXISTS(&pool),
           VALGRIND_MEMPOOL_EXISTS(&other_pool));
    printf(" other=%lu\n",
           (unsigned long)VALGRIND_DO_CLIENT_REQUEST_EXPR(41, 0x7777, 0, 0, 0, 0, 0));
    VALGRIND_MALLOCLIKE_BLOCK(NULL, 10, 0, 0);
    VALGRIND_FREELIKE_BLOCK(NULL, 0);
}

void freed_and_lost(void) {
    take(&pool, 16, 64);
    void *item = take(&pool, 112, 32);
    VALGRIND_MEMPOOL_FREE(&pool, item);
}

void destroyed(void) {
    VALGRIND_CREATE_MEMPOOL(&other_pool, 0, 0);
    take(&pool, 16, 16);
    take(&other_pool, 64, 24);
    *(void **)take(&pool, 128, 32) = malloc(7);
    VALGRIND_DESTROY_MEMPOOL(&pool);
    assert(!VALGRIND_MEMPOOL_EXISTS(&pool));
}

void trimmed(void) {
    for (size_t offset = 64; offset <= 320; offset += 64)
        take(&pool, offset, 48);
    VALGRIND_MEMPOOL_TRIM(&pool, arena + 120, 152);
}

// As a pool does that grows by realloc.
void moved(void) {
    uintptr_t before = (uintptr_t)take(&pool, 16, 40);
    arena = realloc(arena, 1 << 20);
    VALGRIND_MOVE_MEMPOOL(&pool, &other_pool);
    VALGRIND_MEMPOOL_CHANGE(&other_pool, before, arena + 16, 56);
}

void changed(void) {
    void *item = take(&pool, 16, 40);
    VALGRIND_MEMPOOL_CHANGE(&pool, item, arena + 32, 72);
}

void metapool(void) {
    VALGRIND_CREATE_MEMPOOL_EXT(&other_pool, 0, 0,
                                VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
    char *freed = take(&other_pool, 512, 256);
    VALGRIND_MALLOCLIKE_BLOCK(freed + 16, 24, 0, 0);
    VALGRIND_MEMPOOL_FREE(&other_pool, freed);
    kept = take(&other_pool, 1024, 256);
    VALGRIND_MALLOCLIKE_BLOCK(arena + 1040, 40, 0, 0);
}

// The pool keeps a pointer of its own where an item was.
void reused(void) {
    static void *place[8];
    VALGRIND_MALLOCLIKE_BLOCK(place, sizeof place, 0, 0);
    place[1] = malloc(11);
    place[6] = malloc(12);
    VALGRIND_FREELIKE_BLOCK(place, 0);
    (void)VALGRIND_MAKE_MEM_UNDEFINED(&place[3], sizeof *place);
    place[3] = malloc(100);
}

void wrong_pool(void) {
    VALGRIND_CREATE_MEMPOOL(&other_pool, 0, 0);
    kept = take(&pool, 16, 40);
    VALGRIND_MEMPOOL_FREE(&other_pool, kept);
}

void no_such_pool(void) {
    take(&other_pool, 16, 40);
}

NOINLINE static void lose(void) {
    *(void **)take(&pool, 16, 40) = malloc(9);
    kept = (char *)take(&pool, 128, 24) + 4;
}

// Between its calls, `held` may well be in no other place than a scratch register.
void counts(void) {
    unsigned long leaked, dubious, reachable, suppressed;
    lose();
    wipe_stack();
    void *held = malloc(500);
    VALGRIND_DO_LEAK_CHECK;
    free(held);
    VALGRIND_COUNT_LEAKS(leaked, dubious, reachable, suppressed);
    printf("%lu %lu %d %lu,", leaked, dubious, reachable >= 500, suppressed);
    VALGRIND_COUNT_LEAK_BLOCKS(leaked, dubious, reachable, suppressed);
    printf(" %lu %lu\n", leaked, dubious);
}

typedef uint64_t Wide __attribute__((vector_size(32)));

// It calls nothing, so it keeps values in every scratch register, and the rest in the red zone.
#if defined(__x86_64__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#else
NOINLINE
#endif
uint64_t mix(char *item, uint64_t seed) {
    uint64_t words[26];
    Wide wides[14];
    volatile uint64_t spilled[3] = {seed, seed * 3, seed * 5};
#pragma GCC unroll 26
    for (unsigned i = 0; i < 26; i++) {
        words[i] = seed * (i + 7);
        wides[i % 14] = (Wide){1, 2, 3, 4} + words[i];
    }
    for (uint64_t round = 0; round < seed; round++) {
        VALGRIND_MALLOCLIKE_BLOCK(item + round * 8, 8, 0, 0);
#pragma GCC unroll 26
        for (unsigned i = 0; i < 26; i++) {
            words[i] += words[(i + 1) % 26] ^ spilled[i % 3];
            wides[i % 14] += wides[(i + 1) % 14] ^ words[i];
        }
    }
    return words[25] ^ wides[11][0] ^ wides[11][1] * 3 ^ wides[11][2] * 5 ^ wides[11][3] * 7;
}

NOINLINE uint64_t mix_in_red_zone(char *item, uint64_t seed) {
    volatile uint64_t spilled[4] = {seed, seed * 3, seed * 5, seed * 7};
    VALGRIND_MALLOCLIKE_BLOCK(item, 200, 0, 0);
    return spilled[0] + spilled[1] * spilled[2] + spilled[3];
}

void registers(void) {
    errno = EDOM;
    uint64_t mixed = mix(arena + 16, strlen(arguments[1]));
    mixed ^= mix_in_red_zone(arena + 1024, mixed);
    printf("%lx %d\n", mixed, errno);
}

void plugin(void) {
    for (char **path = arguments + 2; *path; path++)
        assert(dlopen(*path, RTLD_NOW));
}

// The rule outlasts exec.
void forbidden(void) {
    if (prctl(SET_MDWE, 1, 0, 0, 0) != 0)
        exit(NOT_PERMITTED);
    execl(arguments[0], arguments[0], "freed_and_lost", NULL);
    abort();
}

static volatile sig_atomic_t interruptions;

static void take_in_handler(int) {
    VALGRIND_MEMPOOL_FREE(&pool, take(&pool, 512, 8));
    interruptions++;
}

void in_handlers(void) {
    signal(SIGALRM, take_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (interruptions < 200)
        VALGRIND_MEMPOOL_FREE(&pool, take(&pool, 16, 8));
    signal(SIGALRM, SIG_IGN);
}

int main(int, char **argv) {
    static const Case cases[] = {
        CASE(answers), CASE(freed_and_lost), CASE(destroyed), CASE(trimmed),    CASE(moved),
        CASE(changed), CASE(metapool),       CASE(reused),    CASE(wrong_pool), CASE(no_such_pool),
        CASE(counts),  CASE(registers),      CASE(plugin),    CASE(forbidden),  CASE(in_handlers)};
    arguments = argv;
    arena = malloc(4096);
    VALGRIND_CREATE_MEMPOOL(&pool, 0, 0);
    int status = RUN_CASE(cases, argv);
    wipe_stack();
    return status;
}
