// Has its own malloc and free but not the aligned calls, and uses both.
#include "steps.h"

static alignas(16) char heap[1 << 20];
static size_t used;

void *malloc(size_t size) {
    used += (size + 15) / 16 * 16;
    return heap + used - (size + 15) / 16 * 16;
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *block, size_t size) {
    return block ? memmove(malloc(size), block, size) : malloc(size);
}

void free(void *block) {
    (void)block;
}

int main(void) {
    lose(40);
    void *volatile aligned = aligned_alloc(64, 64);
    free(aligned);
    puts("done");
}
