// reserve SIZE CAPACITY [NOW]
// Resizes a reserved block all over its capacity and then past it. With NOW, it instead takes that
// size and writes one byte too far.
#include <assert.h>
#include <malloc.h>
#include <puddle.h>
#include <stdlib.h>
#include <string.h>

static char *block;
static size_t size;

static void resize(size_t new_size) {
    assert(realloc(block, new_size) == block && malloc_usable_size(block) == new_size);
    size_t kept = size < new_size ? size : new_size;
    assert(kept == 0 || (block[0] == 'a' && block[kept - 1] == 'a'));
    memset(block + kept, 'a', new_size - kept);
    size = new_size;
}

int main(int argc, char **argv) {
    size = strtoul(argv[1], NULL, 10);
    size_t capacity = strtoul(argv[2], NULL, 10);
    block = memset(puddle_reserve(size, capacity), 'a', size);
    if (argc > 3) {
        resize(capacity);
        resize(strtoul(argv[3], NULL, 10));
        block[size] = 'x';
    } else {
        while (size < capacity)
            resize(size + 1 + (capacity - size) / 8);
        resize(1);
        resize(capacity);
        block = realloc(block, 3 * capacity + 100);
        assert(block[0] == 'a' && block[capacity - 1] == 'a');
    }
    free(block);
    return 0;
}
