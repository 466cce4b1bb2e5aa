// The questions that a program can ask as it runs. It prints the answers.
#include <inttypes.h>
#include <puddle.h>

#include "host/steps.h"

static void walls(void) {
    static char *volatile live, *volatile freed;
    live = malloc(24);
    freed = malloc(100);
    free(freed);
    long before = puddle_check_walls();
    if (before == 0) // otherwise nothing would absorb the damage
        live[24] = freed[50] = 'x';
    long found = puddle_check_walls();
    printf("%ld %ld %ld\n", before, found, puddle_check_walls());
}

static void no_leaks(void) {
    char *volatile held = malloc(40);
    printf("%ld\n", puddle_check_leaks());
    free(held);
}

typedef enum { PLAIN, IGNORED } Treatment;

// A block of 40 bytes that holds one of 100.
STEP void drop_pair(Treatment treatment) {
    void *volatile *outer = calloc(1, 40);
    outer[0] = calloc(1, 100);
    if (treatment == IGNORED)
        puddle_ignore((char *)outer + 20);
}

STEP void lose_pair(Treatment treatment) {
    drop_pair(treatment);
    wipe_dead_stack();
}

static void leaks(void) {
    long counts[3] = {puddle_check_leaks()};
    for (int i = 1; i < 3; i++) {
        lose_pair(PLAIN);
        counts[i] = puddle_check_leaks();
    }
    printf("%ld %ld %ld\n", counts[0], counts[1], counts[2]);
}

static void *check_while_allocating(void *unused) {
    for (size_t i = 0; i < 5; i++) {
        char *volatile held = malloc(100 + i);
        assert(puddle_check_leaks() == 0 && puddle_check_walls() == 0);
        free(held);
    }
    return unused;
}

static void from_many_threads(void) {
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        assert(pthread_create(&threads[i], NULL, check_while_allocating, NULL) == 0);
    for (size_t i = 0; i < 4; i++)
        assert(pthread_join(threads[i], NULL) == 0);
}

static void ignored(void) {
    lose_pair(IGNORED);
    printf("%ld\n", puddle_check_leaks());
}

STEP void ignore_and_free(void) {
    void *block = calloc(1, 40);
    puddle_ignore(block);
    free(block);
}

// Without a quarantine, the lost block takes the ignored one's slot.
static void ignored_then_freed(void) {
    ignore_and_free();
    lose_pair(PLAIN);
}

static void snapshot(void) {
    lose(40);
    int saved = puddle_snapshot("now.snapshot");
    int refused = puddle_snapshot("absent/now.snapshot");
    printf("%d %d %s\n", saved, refused, errno == ENOENT ? "ENOENT" : strerror(errno));
    lose(40);
}

static void stats(void) {
    static void *volatile kept;
    puddle_stats before = puddle_get_stats();
    free(malloc(3000000));
    kept = realloc(malloc(10), 30);
    free((char *)kept + 1);
    puddle_stats after = puddle_get_stats();
#define PRINT_CHANGE(field) printf(#field "=%" PRIu64 " ", after.field - before.field)
    PRINT_CHANGE(allocations);
    PRINT_CHANGE(frees);
    PRINT_CHANGE(allocated_bytes);
    PRINT_CHANGE(live_blocks);
    PRINT_CHANGE(live_bytes);
    PRINT_CHANGE(errors);
    printf("peak=%" PRIu64 "\n", after.peak_bytes - before.live_bytes);
}

MAIN(CASE(walls), CASE(no_leaks), CASE(leaks), CASE(from_many_threads), CASE(ignored),
     CASE(ignored_then_freed), CASE(snapshot), CASE(stats))
