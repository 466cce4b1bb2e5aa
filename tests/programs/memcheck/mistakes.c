// One of each thing that Memcheck reports, for comparing the two tools' words and counts.
#include <signal.h>
#include <stdint.h>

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

static volatile uintptr_t nowhere = 16;

static void bad_read(void) {
    exit(*(volatile char *)nowhere);
}

static void bad_write(void) {
    *(volatile char *)nowhere = 1;
}

static void bad_jump(void) {
    ((void (*)(void))nowhere)();
    exit(1);
}

static void sent_fault(void) {
    raise(SIGSEGV);
}

MAIN(CASE(leaks), CASE(errors), CASE(clean), CASE(bad_read), CASE(bad_write), CASE(bad_jump),
     CASE(sent_fault))
