// Native code for Python scripts to call through ctypes.
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_long turns;
static void *volatile sink;

void lose_in_extension(void) {
    sink = malloc(4321);
    sink = NULL;
}

void overflow_block(void) {
    volatile size_t size = 24;
    sink = malloc(size);
    ((volatile char *)sink)[size] = 1;
    free(sink);
}

void churn_for_ever(void) {
    for (;;) {
        free(malloc(100));
        turns++;
    }
}

// Keeps the process alive after Py_Finalize, while the threads in churn_for_ever carry on.
static void outlast_interpreter(void) {
    for (long last = turns + 2000; turns < last;) {
        usleep(1000);
    }
}

void wait_for_churning(void) {
    outlast_interpreter();
    atexit(outlast_interpreter);
}
