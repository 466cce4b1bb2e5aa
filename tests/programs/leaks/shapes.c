// Blocks that are lost or held in each of the ways that the scan must tell apart.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cases.h"

typedef struct Node {
    struct Node *volatile next;
} Node;

static void *volatile global;
static thread_local void *volatile per_thread;

NOINLINE Node *make_node(size_t size, Node *next) {
    Node *node = calloc(1, size);
    node->next = next;
    return node;
}

static void nothing(void) {
    free(make_node(40, NULL));
}

static void plain(void) {
    make_node(40, NULL);
}

static void large(void) {
    make_node(3 << 20, make_node(40, NULL));
}

static void chain(void) {
    make_node(40, make_node(100, make_node(200, NULL)));
}

static void cycle(void) {
    Node *first = make_node(40, NULL);
    first->next = make_node(40, make_node(40, first));
}

// Valgrind blames the older member. Here it is not in the older puddle.
static void cycle_of_two_sizes(void) {
    free(make_node(100, NULL));
    Node *older = make_node(40, NULL);
    older->next = make_node(100, older);
}

static void cycle_held_by_a_later_loss(void) {
    Node *first = make_node(40, NULL);
    first->next = make_node(40, first);
    make_node(100, first->next);
}

static void interior_pointer(void) {
    global = (char *)make_node(100, make_node(40, NULL)) + 50;
}

static void pointer_in_a_freed_block(void) {
    global = make_node(100, make_node(40, NULL));
    free(global);
}

static void pointer_in_a_recycled_block(void) {
    free(make_node(100, make_node(40, NULL)));
    static void *volatile recycled[5000];
    for (size_t i = 0; i < 5000; i++)
        free(malloc(100));
    for (size_t i = 0; i < 5000; i++)
        recycled[i] = malloc(100);
    (void)recycled;
}

static void pointer_cut_off_by_realloc(void) {
    Node *volatile *table = calloc(16, sizeof(void *));
    table[15] = make_node(40, NULL);
    global = realloc((void *)table, 15 * sizeof(void *));
}

static void pointers_in_dead_stack(void) {
    Node *volatile copies[2000];
    copies[0] = make_node(40, NULL);
    for (size_t i = 1; i < 2000; i++)
        copies[i] = copies[0];
}

static void *lose_on_thread(void *unused) {
    pointers_in_dead_stack();
    return unused;
}

static void pointers_in_a_dead_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, lose_on_thread, NULL);
    pthread_join(thread, NULL);
}

static void held_by_global(void) {
    global = make_node(40, make_node(100, NULL));
}

static void held_by_tls(void) {
    per_thread = make_node(40, make_node(100, NULL));
}

static void held_by_key(void) {
    pthread_key_t key;
    for (int i = 0; i < 40; i++) // later keys live in a block of their own
        pthread_key_create(&key, NULL);
    pthread_setspecific(key, make_node(40, make_node(100, NULL)));
}

static void held_by_mapping(void) {
    Node **own = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    own[70000] = make_node(40, make_node(100, NULL));
}

static void held_by_read_only_mapping(void) {
    Node **own = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    own[0] = make_node(40, make_node(100, NULL));
    mprotect(own, 1, PROT_READ);
}

static void held_by_live_stack(void) {
    Node *volatile local = make_node(40, make_node(100, NULL));
    exit(local == NULL);
}

static sem_t holding;

static void *hold_forever(void *unused) {
    Node *volatile local = make_node(40, NULL);
    per_thread = make_node(100, NULL);
    sem_post(&holding);
    while (local)
        pause();
    return unused;
}

static void held_by_a_running_thread(void) {
    pthread_t thread;
    sem_init(&holding, 0, 0);
    pthread_create(&thread, NULL, hold_forever, NULL);
    sem_wait(&holding);
}

// A million nodes deep: marking must not recurse.
static void long_list(void) {
    Node *list = NULL;
    for (size_t i = 0; i < 1000000; i++)
        list = make_node(16, list);
}

int main(int argc, char **argv) {
    (void)argc;
    static const Case cases[] = {CASE(nothing),
                                 CASE(plain),
                                 CASE(large),
                                 CASE(chain),
                                 CASE(cycle),
                                 CASE(cycle_of_two_sizes),
                                 CASE(cycle_held_by_a_later_loss),
                                 CASE(interior_pointer),
                                 CASE(pointer_in_a_freed_block),
                                 CASE(pointer_in_a_recycled_block),
                                 CASE(pointer_cut_off_by_realloc),
                                 CASE(pointers_in_dead_stack),
                                 CASE(pointers_in_a_dead_thread),
                                 CASE(held_by_global),
                                 CASE(held_by_tls),
                                 CASE(held_by_key),
                                 CASE(held_by_mapping),
                                 CASE(held_by_read_only_mapping),
                                 CASE(held_by_live_stack),
                                 CASE(held_by_a_running_thread),
                                 CASE(long_list)};
    return RUN_CASE(cases, argv);
}
