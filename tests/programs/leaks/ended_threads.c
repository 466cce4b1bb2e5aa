// Threads that end, and leave pointers in their stacks and descriptors. Each gets 111 bytes as its
// argument. With a second argument, threads have no guard pages.
#include <dirent.h>

#include "host/steps.h"

// It never calls the allocator, so Puddle has not met it.
static void *keep_on_stack(void *argument) {
    void *volatile copies[1000];
    for (size_t i = 0; i < 1000; i++)
        copies[i] = argument;
    return copies[0] != argument ? argument : NULL;
}

static void *return_a_block(void *argument) {
    keep_on_stack(argument);
    return malloc(222);
}

STEP pthread_t start(void *(*work)(void *), int detach_state) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, detach_state);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    if (arguments[0] != NULL)
        pthread_attr_setguardsize(&attributes, 0);
    pthread_t thread;
    assert(pthread_create(&thread, &attributes, work, malloc(111)) == 0);
    return thread;
}

static int count_threads(void) {
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    while (readdir(threads) != NULL)
        count++;
    closedir(threads);
    return count;
}

static int threads_at_first;

__attribute__((constructor)) static void count_at_first(void) {
    threads_at_first = count_threads();
}

STEP void await_ends(void) {
    while (count_threads() > threads_at_first)
        usleep(1000);
    wipe_dead_stack();
    __asm__ volatile("");
}

static void joined(void) {
    pthread_join(start(return_a_block, PTHREAD_CREATE_JOINABLE), NULL);
    await_ends();
}

static void joined_without_allocating(void) {
    pthread_join(start(keep_on_stack, PTHREAD_CREATE_JOINABLE), NULL);
    await_ends();
}

static void created_detached(void) {
    start(return_a_block, PTHREAD_CREATE_DETACHED);
    await_ends();
}

static void detached_after_its_end(void) {
    pthread_t thread = start(return_a_block, PTHREAD_CREATE_JOINABLE);
    await_ends();
    pthread_detach(thread);
}

static void *lose_one_and_return_one(void *argument) {
    free(argument);
    keep_on_stack(malloc(40));
    return malloc(222);
}

// pthread_join could still fetch the result.
static void never_joined(void) {
    start(lose_one_and_return_one, PTHREAD_CREATE_JOINABLE);
    await_ends();
}

static void many_joined(void) {
    pthread_t threads[100];
    for (size_t i = 0; i < 100; i++)
        threads[i] = start(return_a_block, PTHREAD_CREATE_JOINABLE);
    for (size_t i = 0; i < 100; i++)
        pthread_join(threads[i], NULL);
    await_ends();
}

static pthread_barrier_t holding;

static void *hold(void *unused) {
    void *volatile block = malloc(40);
    pthread_barrier_wait(&holding);
    park(unused);
    return block;
}

static void *free_argument(void *argument) {
    free(argument);
    return NULL;
}

static void stack_reused_by_a_running_thread(void) {
    pthread_join(start(free_argument, PTHREAD_CREATE_JOINABLE), NULL);
    pthread_barrier_init(&holding, NULL, 2);
    start(hold, PTHREAD_CREATE_DETACHED);
    pthread_barrier_wait(&holding);
}

MAIN(CASE(joined), CASE(joined_without_allocating), CASE(created_detached),
     CASE(detached_after_its_end), CASE(never_joined), CASE(many_joined),
     CASE(stack_reused_by_a_running_thread))
