// Builds the graph of blocks that its standard input describes, and ends:
//   block SIZE HOW          numbered from 0; HOW picks the call that makes it
//   edge FROM WORD TO SKEW  that word of FROM points SKEW bytes into TO
//   root WHERE TO SKEW      WHERE picks the kind of memory that holds the pointer
//   free BLOCK
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cases.h"

#define BLOCK_LIMIT 4096
#define ROOT_LIMIT 256

typedef char *volatile Pointer;

enum { IN_GLOBAL, IN_TLS, IN_MAPPING, IN_BREAK, ON_STACK, ON_OTHER_STACK, IN_OTHER_TLS, PLACES };

static Pointer global_roots[ROOT_LIMIT];
static thread_local Pointer thread_roots[ROOT_LIMIT];
static Pointer *places[PLACES];
static sem_t is_waiting;

static void *hold_roots(void *unused) {
    Pointer roots[ROOT_LIMIT] = {0};
    places[ON_OTHER_STACK] = roots;
    places[IN_OTHER_TLS] = thread_roots;
    sem_post(&is_waiting);
    while (places[ON_OTHER_STACK])
        pause();
    return unused;
}

static char *make_block(size_t size, size_t how) {
    switch (how % 5) {
    case 0:
        return calloc(1, size);
    case 1:
        return aligned_alloc(256, size);
    case 2:
        return realloc(malloc(size / 2), size);
    case 3:
        return realloc(malloc(size + 40), size);
    default:
        return malloc(size);
    }
}

NOINLINE static void build(void) {
    static Pointer blocks[BLOCK_LIMIT];
    size_t block_count = 0, root_count = 0, from, word, to, skew, size, how;
    for (char line[100]; fgets(line, sizeof line, stdin);) {
        if (sscanf(line, "block %zu %zu", &size, &how) == 2)
            blocks[block_count++] = memset(make_block(size, how), 0, size);
        else if (sscanf(line, "edge %zu %zu %zu %zu", &from, &word, &to, &skew) == 4)
            ((Pointer *)blocks[from])[word] = blocks[to] + skew;
        else if (sscanf(line, "root %zu %zu %zu", &from, &to, &skew) == 3)
            places[from % PLACES][root_count++] = blocks[to] + skew;
        else if (sscanf(line, "free %zu", &to) == 1)
            free(blocks[to]);
        assert(block_count < BLOCK_LIMIT && root_count < ROOT_LIMIT);
    }
    while (block_count != 0)
        blocks[--block_count] = NULL;
}

int main(void) {
    Pointer roots[ROOT_LIMIT] = {0};
    places[ON_STACK] = roots;
    places[IN_GLOBAL] = global_roots;
    places[IN_TLS] = thread_roots;
    places[IN_MAPPING] =
        mmap(NULL, sizeof roots, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    places[IN_BREAK] = sbrk(sizeof roots);
    // Without walls, the pointer to the end of a buffer would be one to the next block.
    static char buffer[BUFSIZ];
    setvbuf(stdin, buffer, _IOFBF, sizeof buffer);
    pthread_t thread;
    sem_init(&is_waiting, 0, 0);
    pthread_create(&thread, NULL, hold_roots, NULL);
    sem_wait(&is_waiting);
    build();
    exit(0);
}
