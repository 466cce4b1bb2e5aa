// Findings from the program and from its library, for rules and filters to tell apart.
#include "steps.h"

void *lose_in_plugin(void *unused);

static void nothing(void) {}

NOINLINE void lose_a_list(void) {
    void *volatile *volatile head = malloc(100);
    *head = malloc(200);
    head = NULL;
}

static void leaks(void) {
    lose_in_plugin(NULL);
    lose_a_list();
    wipe_dead_stack();
}

static void error(void) {
    free_twice();
}

static void late_error(void) {
    static volatile char *volatile block;
    block = malloc(24);
    block[24] = 0;
}

static void everything(void) {
    leaks();
    error();
}

static void only_possible(void) {
    static char *volatile inside;
    inside = (char *)calloc(1, 100) + 50;
}

static void leak_and_fail(void) {
    leaks();
    exit(3);
}

static void leak_with_buffered_output(void) {
    fputs("to stdout", stdout);
    fputs("to a file", fopen("data", "w"));
    leaks();
}

MAIN(CASE(nothing), CASE(leaks), CASE(error), CASE(late_error), CASE(everything),
     CASE(only_possible), CASE(leak_and_fail), CASE(leak_with_buffered_output))
