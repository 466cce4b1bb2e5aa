// stale_read OBTAIN SIZE
// Prints a block's first two words and its last whole one: new, and again once it has been freed.
#include "blocks.hpp"

static void show(const char *block, size_t size) {
    auto words = reinterpret_cast<const volatile unsigned *>(block);
    printf("%08x %08x %08x\n", words[0], words[1], words[size / 4 - 1]);
}

int main(int, char **argv) {
    size_t size = atol(argv[2]);
    puts("begin"); // so that stdout has its buffer before the block is freed
    char *block = obtain(argv[1], size);
    show(block, size);
    memset(block, 0x11, size);
    release("free", block);
    show(block, size);
}
