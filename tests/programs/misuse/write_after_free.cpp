// write_after_free OBTAIN RELEASE SIZE OFFSET EXTENT BEFORE AFTER
// BEFORE and AFTER are how many other blocks of that size come and go around the write.
#include "blocks.hpp"

static void churn(size_t size, long count) {
    while (count-- > 0)
        free(malloc(size));
}

int main(int, char **argv) {
    size_t size = atol(argv[3]);
    char *block = obtain(argv[1], size);
    discard(argv[2], block);
    churn(size, atol(argv[6]));
    memset(block + atol(argv[4]), 'x', atol(argv[5]));
    churn(size, atol(argv[7]));
    return survived();
}
