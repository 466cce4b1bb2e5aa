// ending nothing | leak | blocks COUNT | mapping GIB | provider
//
// Leaves Puddle a given amount of work to do at exit, and prints the time at which main returned.
// `provider` prints the library that malloc resolves to instead.
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "clock.h"

typedef struct Node {
    struct Node *left, *right;
} Node;

static void *volatile root;

static Node *grow_tree(size_t count) {
    if (count == 0)
        return NULL;
    Node *node = malloc(sizeof *node);
    if (!node)
        err(1, "malloc");
    node->left = grow_tree(count / 2);
    node->right = grow_tree(count - 1 - count / 2);
    return node;
}

__attribute__((noinline)) static void lose_a_block(void) {
    root = malloc(40);
    root = NULL;
}

int main(int argc, char **argv) {
    const char *what = argc > 1 ? argv[1] : "";
    size_t amount = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    Dl_info provider;
    if (strcmp(what, "provider") == 0)
        return !dladdr(dlsym(RTLD_DEFAULT, "malloc"), &provider) ||
               printf("provider=%s\n", provider.dli_fname) < 0;

    if (strcmp(what, "leak") == 0)
        lose_a_block();
    else if (strcmp(what, "blocks") == 0)
        root = grow_tree(amount);
    else if (strcmp(what, "mapping") == 0)
        root = mmap(NULL, amount << 30, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    else if (strcmp(what, "nothing") != 0)
        errx(2, "unknown ending '%s'", what);
    if (root == MAP_FAILED)
        err(1, "mmap");
    printf("%.9f\n", clock_seconds());
    return 0;
}
