// Every allocating C call behind one signature, and seeded random work for them.
#pragma once

#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MALLOC, CALLOC, REALLOC, MEMALIGN, POSIX_MEMALIGN, ALIGNED_ALLOC, VALLOC, PVALLOC, CALLS };

static inline void *allocate(int call, size_t alignment, size_t size) {
    void *block = NULL;
    switch (call) {
    case MALLOC:
        return malloc(size);
    case CALLOC:
        return calloc(1, size);
    case REALLOC:
        return realloc(NULL, size);
    case MEMALIGN:
        return memalign(alignment, size);
    case POSIX_MEMALIGN:
        errno = posix_memalign(&block, alignment, size);
        return block;
    case ALIGNED_ALLOC:
        return aligned_alloc(alignment, size);
    case VALLOC:
        return valloc(size);
    default:
        return pvalloc(size);
    }
}

static inline size_t promised_alignment(int call, size_t alignment) {
    if (call >= VALLOC)
        return (size_t)getpagesize();
    return call >= MEMALIGN && alignment > 16 ? alignment : 16;
}

static inline size_t random_below(unsigned *seed, size_t limit) {
    return (size_t)rand_r(seed) % limit;
}

// Mostly small, with one in 64 up to 2 MiB.
static inline size_t random_size(unsigned *seed) {
    size_t doublings = random_below(seed, 64) ? 12 : 22;
    return random_below(seed, (size_t)1 << random_below(seed, doublings));
}

static inline int is_all(const void *block, int byte, size_t size) {
    const unsigned char *bytes = block;
    return size == 0 || (bytes[0] == (unsigned char)byte && !memcmp(bytes, bytes + 1, size - 1));
}

// Runs `work` on that many threads, giving each its number, and waits for them all.
static inline void on_threads(size_t count, void *(*work)(void *)) {
    pthread_t threads[64];
    for (size_t i = 0; i < count; i++)
        assert(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (size_t i = 0; i < count; i++)
        assert(pthread_join(threads[i], NULL) == 0);
}
