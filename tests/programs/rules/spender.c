// Makes ARGUMENT temporary blocks of 100 bytes, and then holds one block of a thousand times that
// many bytes. It frees everything.
#include <stdlib.h>

#include "cases.h"

NOINLINE void churn(size_t count) {
    for (size_t i = 0; i < count; i++)
        free(malloc(100));
}

NOINLINE void hoard(size_t size) {
    free(realloc(calloc(1, size), 1));
}

int main(int argc, char **argv) {
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    churn(count);
    hoard(1000 * count);
}
