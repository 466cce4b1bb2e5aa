// One of each thing that Memcheck reports, for comparing the two tools' words and counts.
#include "host/steps.h"

static void *volatile kept;
static char *volatile inside;

STEP void drop_pair(void) {
    void **volatile outer = malloc(16);
    outer[0] = malloc(200);
    outer = NULL;
}

static void leaks(void) {
    lose(100);
    drop_pair();
    kept = malloc(30);
    inside = (char *)malloc(50) + 3;
    wipe_dead_stack();
    puts("stdout has a buffer now");
}

static void errors(void) {
    char *volatile block = malloc(10);
    block[10] = 1;
    free(block);
    free_twice();
}

static void clean(void) {
    puts("stdout has a buffer now");
}

MAIN(CASE(leaks), CASE(errors), CASE(clean))
