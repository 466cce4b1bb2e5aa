// stray_write OBTAIN RELEASE SIZE OFFSET EXTENT BYTE [TIMES]
// An overflow, an underflow or a harmless write, as OFFSET decides.
#include "blocks.hpp"

int main(int argc, char **argv) {
    for (volatile long times = argc > 7 ? atol(argv[7]) : 1; times > 0; times = times - 1) {
        char *block = obtain(argv[1], atol(argv[3]));
        memset(block + atol(argv[4]), atoi(argv[6]), atol(argv[5]));
        release(argv[2], block);
    }
    return survived();
}
