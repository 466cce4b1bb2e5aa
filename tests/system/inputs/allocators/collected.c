// Threads that use the Boehm collector, which reads every module's data and stops them by signal.
#define GC_THREADS
#include <gc.h>

#include "checks.h"

static void *allocate_both_ways(void *unused) {
    for (int i = 0; i < 2000; i++)
        free(strdup(GC_STRDUP("collected")));
    GC_gcollect();
    return unused;
}

int main(void) {
    GC_INIT();
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        threads[i] = start_thread(allocate_both_ways, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}
