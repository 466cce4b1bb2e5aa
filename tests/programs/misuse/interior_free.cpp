// interior_free OBTAIN RELEASE SIZE OFFSET
#include "blocks.hpp"

int main(int, char **argv) {
    char *block = obtain(argv[1], atol(argv[3]));
    *block = 'k';
    release(argv[2], block + atol(argv[4]));
    if (*block != 'k')
        abort();
    release("keep", block);
    return survived();
}
