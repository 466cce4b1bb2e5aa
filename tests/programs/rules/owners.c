// Lost blocks that own others, with a function for each site so that a rule can name it.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

typedef struct Node {
    struct Node *volatile first;
    struct Node *volatile second;
} Node;

static void *volatile global;

#define MAKER(name, size)                                                                          \
    NOINLINE Node *name(Node *first) {                                                             \
        Node *node = calloc(1, size);                                                              \
        node->first = first;                                                                       \
        return node;                                                                               \
    }

MAKER(make_parent, 16)
MAKER(make_other, 32)
MAKER(make_child, 200)
MAKER(make_leaf, 1000)

static void pair(void) {
    make_parent(make_child(make_leaf(NULL)));
}

// Both children come from one site.
static void shared_site(void) {
    Node *(*volatile makers[])(Node *) = {make_parent, make_other};
    for (volatile size_t i = 0; i < 2; i++)
        makers[i](make_child(NULL));
}

static void cycle(void) {
    Node *parent = make_parent(NULL);
    parent->first = make_child(make_other(parent));
    parent->second = make_leaf(NULL);
}

// Of two parents from one site, only one is in a cycle.
static void cycle_and_chain(void) {
    for (volatile size_t i = 0; i < 2; i++) {
        Node *parent = make_parent(NULL);
        parent->first = i == 0 ? make_child(parent) : make_leaf(NULL);
    }
}

// The leaf gets back to the parent only by way of the child.
static void doubly_linked(void) {
    Node *parent = make_parent(NULL);
    Node *child = parent->second = make_child(parent);
    child->second = make_leaf(child);
}

static void possible(void) {
    global = (char *)make_child(make_leaf(NULL)) + 51;
}

static void lost_holds_possible(void) {
    global = (char *)make_parent(make_child(NULL))->first + 51;
}

static void two_processes(void) {
    pid_t child = fork();
    pair();
    if (child != 0)
        waitpid(child, NULL, 0);
}

int main(int argc, char **argv) {
    (void)argc;
    static const Case cases[] = {CASE(pair),
                                 CASE(shared_site),
                                 CASE(cycle),
                                 CASE(cycle_and_chain),
                                 CASE(doubly_linked),
                                 CASE(possible),
                                 CASE(lost_holds_possible),
                                 CASE(two_processes)};
    return RUN_CASE(cases, argv);
}
