// Allocates before Puddle's constructor, and drops its blocks as late in exit as a library can.
#include <stdlib.h>

static void *volatile by_destructor, *volatile by_handler;
int late_is_linked = 1;

static void drop_in_handler(int status, void *unused) {
    (void)status, (void)unused;
    by_handler = NULL;
}

__attribute__((constructor)) static void begin(void) {
    by_destructor = malloc(100);
    by_handler = malloc(20);
    on_exit(drop_in_handler, NULL);
}

__attribute__((destructor)) static void drop_in_destructor(void) {
    by_destructor = NULL;
}
