// Blocks lost under marks. Each has a size of its own, by which the test knows it.
#include <puddle.h>

#include "host/steps.h"

static void nested(void) {
    puddle_mark_push("Outer", "run");
    lose(10);
    puddle_mark_push("Inner", "step");
    lose(20);
    puddle_mark_pop();
    lose(30);
    puddle_mark_pop();
    lose(40);
}

// Neither the stack nor the address of the text tells these marks apart.
static void same_stack(void) {
    for (volatile char method[] = "a"; method[0] <= 'c'; method[0]++) {
        puddle_mark_push("Loop", (const char *)method);
        lose(10 + method[0] - 'a');
        puddle_mark_pop();
    }
}

static void *end_with_a_mark(void *unused) {
    puddle_mark_push("Worker", "run");
    lose(10);
    return unused;
}

static void *stay_unmarked(void *unused) {
    lose(20);
    return unused;
}

static void per_thread(void) {
    pthread_t thread;
    puddle_mark_push("Main", "wait");
    assert(!pthread_create(&thread, NULL, end_with_a_mark, NULL) && !pthread_join(thread, NULL));
    assert(!pthread_create(&thread, NULL, stay_unmarked, NULL) && !pthread_join(thread, NULL));
    lose(30);
    puddle_mark_pop();
}

static void deep(void) {
    for (int i = 0; i < 1000; i++)
        puddle_mark_push("A", "b");
    lose(10);
    for (int i = 0; i < 999; i++)
        puddle_mark_pop();
    lose(20);
    puddle_mark_pop();
}

static void too_long(void) {
    static char name[5000];
    puddle_mark_push("A", "b");
    puddle_mark_push("Long", memset(name, 'x', sizeof name - 1));
    puddle_mark_push("C", "d");
    lose(10);
    puddle_mark_pop();
    puddle_mark_pop();
    lose(20);
    puddle_mark_pop();
}

static void overrun(void) {
    puddle_mark_push("Parser", "read");
    char *block = malloc(24);
    puddle_mark_pop();
    block[24] = 'x';
    free(block);
}

MAIN(CASE(nested), CASE(same_stack), CASE(per_thread), CASE(deep), CASE(too_long), CASE(overrun))
