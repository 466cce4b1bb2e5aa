// neighbours STALE_OFFSET NEXT_OFFSET NEXT_IS_FREED
// Writes one byte through a freed block, and one through the block after it. The check at exit is
// the first to look at either.
#include <stdio.h>
#include <stdlib.h>

#define SIZE 200

char *volatile stale, *volatile next;

int main(int, char **argv) {
    do {
        stale = malloc(SIZE);
        next = malloc(SIZE);
    } while (next < stale || next > stale + 2 * SIZE);
    free(stale);
    if (atoi(argv[3]) != 0) {
        free(next);
        next[100] = 1;
    }
    stale[atoi(argv[1])] = 1;
    next[atoi(argv[2])] = 1;
    puts("survived");
}
