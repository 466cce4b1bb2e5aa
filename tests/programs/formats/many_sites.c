// Keeps one block from each of 2^LEVELS different stacks. Usage: many_sites LEVELS
#include <stdlib.h>

#include "cases.h"

void **volatile kept;
static volatile int turns;

static NOINLINE void descend(long levels) {
    if (levels == 0) {
        void **block = malloc(16);
        *block = kept;
        kept = block;
        return;
    }
    descend(levels - 1);
    turns += 1;
    descend(levels - 1);
    turns += 2;
}

int main(int argc, char **argv) {
    descend(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    return 0;
}
