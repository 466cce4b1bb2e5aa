// Loses a block through a wrapper and an inlined call, and keeps another in a global.
#include <stdlib.h>

struct {
    long padding;
    void *volatile block;
} keeper;

__attribute__((noinline)) static void *xmalloc(size_t size) {
    void *block = malloc(size); // line: malloc
    if (block == NULL) {
        abort();
    }
    return block;
}

__attribute__((always_inline)) static inline char *make_label(void) {
    char *label = xmalloc(40); // line: xmalloc
    *(volatile char *)label = 0;
    return label;
}

__attribute__((noinline)) static void lose_label(void) {
    *(volatile char *)make_label() = 1; // line: make_label
}

int main(void) {
    lose_label(); // line: lose_label
    keeper.block = xmalloc(5000);
    return 0;
}
