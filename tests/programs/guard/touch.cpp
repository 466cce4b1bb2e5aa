// touch OBTAIN RELEASE SIZE OFFSET read|write live|freed|moved
// One access at OFFSET from a block, while it is live, after its release, or after realloc moved
// it.
#include "misuse/blocks.hpp"

FRAME void culprit(Name access, volatile char *address) {
    if (access == "write")
        *address = 'x'; // the write
    else
        (void)*address; // the read
}

int main(int, char **argv) {
    Name when = argv[6];
    size_t size = atol(argv[3]);
    char *block = obtain(argv[1], size);
    memset(block, 'a', size);
    if (when == "freed")
        discard(argv[2], block);
    if (when == "moved")
        discard("realloc", block);
    culprit(argv[5], block + atol(argv[4]));
    if (when == "live")
        release(argv[2], block);
    return survived();
}
