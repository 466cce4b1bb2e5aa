// patterns NAME THREADS MILLISECONDS [BATCHES]
//
// Repeats a pattern on each thread and prints the wall time per operation over all of them.
// BATCHES ends the run after a fixed amount of work instead, for counting instructions.
#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock.h"
#include "patterns.h"

#define THREAD_LIMIT 1024
// Enough to fill heaptrack's pipe, so that the wait for its interpreter to start is not timed.
#define WARM_UP_BATCHES 12

typedef struct {
    pthread_t thread;
    double began, ended;
    size_t operations;
} Worker;

static const Pattern *pattern;
static double duration;
static size_t batch_limit = SIZE_MAX;
static pthread_barrier_t together;

static void *work(void *argument) {
    Worker *worker = argument;
    if (pattern->begin)
        pattern->begin();
    for (int i = 0; i < WARM_UP_BATCHES; i++)
        pattern->batch();
    pthread_barrier_wait(&together);

    size_t operations = 0, batches = 0;
    double began = clock_seconds();
    do
        operations += pattern->batch();
    while (++batches < batch_limit && clock_seconds() - began < duration);
    worker->ended = clock_seconds();
    worker->began = began;
    worker->operations = operations;

    pthread_barrier_wait(&together);
    if (pattern->end)
        pattern->end();
    return NULL;
}

int main(int argc, char **argv) {
    pattern = argc >= 4 ? pattern_named(argv[1]) : NULL;
    if (!pattern)
        errx(2, "usage: patterns NAME THREADS MILLISECONDS [BATCHES]");
    size_t count = strtoul(argv[2], NULL, 10) / (pattern->brings_partner ? 2 : 1);
    if (count == 0 || count > THREAD_LIMIT)
        errx(2, "%s cannot run on %s threads", argv[1], argv[2]);
    duration = strtod(argv[3], NULL) / 1e3;
    if (argc > 4)
        batch_limit = strtoul(argv[4], NULL, 10);

    static Worker workers[THREAD_LIMIT];
    pthread_barrier_init(&together, NULL, (unsigned)count);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            errx(1, "cannot start a thread");

    Worker all = {.began = 1e300};
    for (const Worker *worker = workers; worker < workers + count; worker++) {
        pthread_join(worker->thread, NULL);
        all.began = worker->began < all.began ? worker->began : all.began;
        all.ended = worker->ended > all.ended ? worker->ended : all.ended;
        all.operations += worker->operations;
    }
    printf("seconds_per_operation=%.6e\n", (all.ended - all.began) / (double)all.operations);
    return 0;
}
