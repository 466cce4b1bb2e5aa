// More findings than the top of a report shows at once, and one function with very many stacks.
// Usage: findings CASE
#include <stdlib.h>

#include "cases.h"

typedef struct Node {
    struct Node *volatile next;
} Node;

static Node *volatile kept;
static volatile int turns;
static volatile size_t past_the_end = 20;

#define MAKER(name, size)                                                                          \
    NOINLINE Node *name(Node *next) {                                                              \
        Node *node = malloc(size);                                                                 \
        node->next = next;                                                                         \
        return node;                                                                               \
    }

MAKER(lose_1, 100)
MAKER(lose_2, 200)
MAKER(lose_3, 300)
MAKER(small_head, 16)
MAKER(large_tail, 5000)
MAKER(cycle_start, 400)
MAKER(cycle_end, 24)
MAKER(add_node, 1000)
MAKER(make_table, 100000)

#define OVERRUN()                                                                                  \
    do {                                                                                           \
        volatile char *block = malloc(20);                                                         \
        block[past_the_end] = 0;                                                                   \
        free((void *)block);                                                                       \
    } while (0)

static void leaks_and_errors(void) {
    lose_1(NULL);
    lose_2(NULL);
    lose_3(NULL);
    small_head(large_tail(NULL));
    Node *start = cycle_start(NULL);
    start->next = cycle_end(start);
    OVERRUN();
    OVERRUN();
    OVERRUN();
    OVERRUN();
    OVERRUN();
    OVERRUN();
    OVERRUN();
}

// It allocates through 2^levels stacks.
static NOINLINE void grow(int levels) {
    if (levels == 0) {
        Node *node = malloc(1000);
        node->next = kept;
        kept = node;
        return;
    }
    grow(levels - 1);
    turns += 1;
    grow(levels - 1);
    turns += 2;
}

static NOINLINE void load(void) {
    grow(10);
    turns += 3;
}

static NOINLINE void reload(void) {
    grow(8);
    turns += 4;
}

// The table is a hundred times any one stack of `grow`, and a thirteenth of them all.
static void many_stacks(void) {
    kept = make_table(add_node(NULL));
    load();
    reload();
    turns += 5;
}

int main(int argc, char **argv) {
    (void)argc;
    static const Case cases[] = {CASE(leaks_and_errors), CASE(many_stacks)};
    return RUN_CASE(cases, argv);
}
