// A heap in which every block comes through one wrapper, so that only stacks tell them apart.
#include "host/steps.h"

typedef struct Node {
    struct Node *next;
} Node;

static Node *volatile kept;

STEP Node *xmalloc(size_t size) {
    Node *node = malloc(size);
    assert(node != NULL);
    node->next = NULL;
    return node;
}

static void keep(Node *node) {
    node->next = kept;
    kept = node;
}

STEP void keep_small(void) {
    keep(xmalloc(24));
}

STEP void keep_even(void) {
    keep(xmalloc(200));
}

// Now and then it is large enough to get its stack for certain.
STEP void keep_mixed(size_t round) {
    keep(xmalloc(round % 1000 == 0 ? 40000 : 8 + (round * 7919 % 120)));
}

STEP void keep_rare(void) {
    Node *node = calloc(1, 77);
    keep(node);
}

STEP void use_and_free(void) {
    free(xmalloc(500));
    __asm__ volatile("");
}

STEP void drop_pair(void) {
    Node *volatile outer = xmalloc(48);
    outer->next = xmalloc(16);
    outer = NULL;
}

static void heap(void) {
    for (size_t round = 0; round < (size_t)number_argument(); round++) {
        keep_small();
        keep_even();
        keep_mixed(round);
        use_and_free();
        drop_pair();
    }
    keep_rare();
    wipe_dead_stack();
    __asm__ volatile("");
}

// One block in a thousand from the wrapper is overrun, long after the first.
static void overrun(void) {
    for (size_t round = 0; round < 100000; round++) {
        keep_small();
        if (round % 1000 == 0) {
            ((volatile char *)xmalloc(32))[round == 90000 ? 32 : 8] = 1;
        }
    }
}

static void errors(void) {
    free_twice();
}

MAIN(CASE(heap), CASE(overrun), CASE(errors))
