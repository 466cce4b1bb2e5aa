// Has a malloc of its own, which takes a MiB from the system for every block. It allocates as many
// as its argument says.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cases.h"

#define MIB ((size_t)1 << 20)

NOINLINE void *malloc(size_t size) {
    void *start = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start != MAP_FAILED && size <= MIB ? start : NULL;
}

void free(void *block) {
    if (block != NULL) {
        munmap(block, MIB);
    }
}

NOINLINE static void hoard(long count) {
    while (count-- > 0) {
        memset(malloc(MIB), 1, MIB);
    }
}

int main(int, char **argv) {
    hoard(strtol(argv[1], NULL, 10));
    return 0;
}
