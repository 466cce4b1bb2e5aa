// ending nothing | leak | blocks COUNT | scattered COUNT BRANCHES | mapping GIB | provider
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

// A list or a tree whose every link leads to a random place in the heap.
static Node *link_at_random(size_t count, size_t branches) {
    Node **nodes = calloc(count + 1, sizeof(Node *));
    if (!nodes)
        err(1, "calloc");
    for (size_t i = 0; i < count; i++) {
        size_t other = (size_t)random() % (i + 1);
        nodes[i] = nodes[other];
        nodes[other] = grow_tree(1);
    }
    for (size_t i = 1; i < count; i++) {
        Node *parent = nodes[(i - 1) / branches];
        *(parent->left ? &parent->right : &parent->left) = nodes[i];
    }
    Node *first = nodes[0];
    free(nodes);
    return first;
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
    else if (strcmp(what, "scattered") == 0 && argc > 3)
        root = link_at_random(amount, strcmp(argv[3], "1") == 0 ? 1 : 2);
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
