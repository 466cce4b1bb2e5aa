// Usage: soak WORKLOAD ROUNDS PAUSE-MILLISECONDS
// Repeats a workload whose live bytes are bounded, and prints its resident size after each round.
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "cases.h"

#define BATCH 200
#define KEPT 4000

static char *make_block(size_t size) {
    return memset(malloc(size), 1, size);
}

static void *consume(void *queue) {
    char *batch[BATCH];
    const ssize_t size = sizeof batch;
    while (read(*(int *)queue, batch, size) == size)
        for (size_t i = 0; i < BATCH; i++)
            free(batch[i]);
    return NULL;
}

static void *produce(void *queue) {
    for (int round = 0; round < 50; round++) {
        char *batch[BATCH];
        for (size_t i = 0; i < BATCH; i++)
            batch[i] = make_block(1 + (size_t)random() % (i == 0 ? 100000 : 600));
        ssize_t written = write(*(int *)queue, batch, sizeof batch);
        assert(written == sizeof batch);
    }
    return NULL;
}

// Every block is freed by another thread. Consumers live on, while producers come and go.
static void producers_and_consumers(void) {
    static int queue[2];
    pthread_t threads[2];
    if (queue[1] == 0 && pipe(queue) == 0)
        for (int i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, consume, &queue[0]);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, produce, &queue[1]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

// Each round fills memory with blocks of a new size and frees all but a scattered few, which
// replace survivors of earlier rounds.
static void fragmenting(void) {
    static char *kept[KEPT], *blocks[20000];
    size_t size = (size_t)16 << random() % 13;
    size += (size_t)random() % size;
    size_t count = (4 << 20) / (size + 200);
    for (size_t i = 0; i < count; i++)
        blocks[i] = make_block(size);
    for (size_t i = 0; i < count; i++) {
        char **place = &kept[random() % KEPT];
        if (random() % 16 == 0) {
            free(*place);
            *place = blocks[i];
        } else {
            free(blocks[i]);
        }
        blocks[i] = NULL;
    }
}

static long resident_size(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    int fields = fscanf(file, "%*d %ld", &pages);
    assert(fields == 1);
    fclose(file);
    return pages * getpagesize();
}

int main(int argc, char **argv) {
    static const Case cases[] = {CASE(producers_and_consumers), CASE(fragmenting)};
    assert(argc == 4);
    for (int round = atoi(argv[2]); round > 0; round--) {
        if (RUN_CASE(cases, argv) != 0)
            return 2;
        printf("%ld\n", resident_size());
        usleep((useconds_t)atoi(argv[3]) * 1000);
    }
}
