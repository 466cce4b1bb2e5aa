// mismatched_free OBTAIN RELEASE SIZE
#include "blocks.hpp"

int main(int, char **argv) {
    release(argv[2], obtain(argv[1], atol(argv[3])));
    return survived();
}
