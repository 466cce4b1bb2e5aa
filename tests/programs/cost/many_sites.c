// Programs with very many sites: CASE SITES [THREADS]. Most lose one block of 1,000 bytes.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define THREAD_LIMIT 256

static long site_count;
static long thread_count = 1;
static pthread_barrier_t all_done;
static void *volatile sink;

NOINLINE static void wander(unsigned long path, int steps) {
    if (steps == 0) {
        void *volatile block = malloc(16);
        free(block);
    } else if (path & 1) {
        __asm__ volatile("nop"); // before the call too, or clang merges the two
        wander(path >> 1, steps - 1);
        __asm__ volatile("nop");
    } else {
        wander(path >> 1, steps - 1);
        __asm__ volatile("nop; nop");
    }
    __asm__ volatile("");
}

static void visit_sites(void) {
    for (long path = 0; path < site_count; path++)
        wander((unsigned long)path, 23);
}

NOINLINE static void lose_block(void) {
    sink = malloc(1000);
    sink = NULL;
}

static void *work(void *) {
    visit_sites();
    pthread_barrier_wait(&all_done);
    return NULL;
}

static void on_threads(void) {
    pthread_t threads[THREAD_LIMIT];
    pthread_barrier_init(&all_done, NULL, (unsigned)thread_count);
    for (long i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    lose_block();
}

NOINLINE static char *make_heirloom(void) {
    char *volatile block = malloc(5);
    return block;
}

// The child frees twice a block from before all the sites, and leaves only its ledger.
static void killed_child(void) {
    char *volatile heirloom = make_heirloom();
    visit_sites();
    if (fork() == 0) {
        free(heirloom);
        free(heirloom);
        lose_block();
        raise(SIGKILL);
    }
    wait(NULL);
    free(heirloom);
}

// The parent allocates while its child begins and ends.
static void idle_child(void) {
    visit_sites();
    if (fork() == 0)
        _exit(0);
    visit_sites();
    wait(NULL);
}

#define LINKS 100000

typedef struct Link {
    struct Link *next;
    void *volatile load;
    char *volatile moving;
} Link;

static Link *links;

// The child keeps a block deep in its parent's list, and loses another. What else it does is
// chosen by the first number.
static void child_of_large_heap(void) {
    enum { PLAIN, REALLOC_IN_PLACE, FORK_AGAIN };
    Link *volatile middle = NULL;
    for (long i = 0; i < LINKS; i++) {
        Link *link = calloc(1, sizeof *link);
        link->next = links;
        link->moving = i == 10 ? malloc(300) : NULL;
        links = link;
        middle = i == LINKS / 2 ? link : middle;
    }
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    middle->load = malloc(77);
    for (Link *link = links; site_count == REALLOC_IN_PLACE && link != NULL; link = link->next) {
        char *resized = link->moving != NULL ? realloc(link->moving, 299) : NULL;
        if (resized != link->moving)
            link->moving = resized;
    }
    int ends[2];
    if (site_count == FORK_AGAIN && pipe(ends) == 0 &&
        syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
        close(ends[1]);
        syscall(SYS_exit_group, read(ends[0], ends, 1));
    }
    lose_block();
    _exit(0);
}

// The first number is how many blocks the parent keeps. Prints the child's page faults.
static void faults_of_child(void) {
    for (long i = 0; i < site_count; i++) {
        Link *link = calloc(1, sizeof *link);
        link->next = links;
        links = link;
    }
    if (fork() == 0) {
        links->load = malloc(77);
        _exit(0);
    }
    struct rusage usage;
    wait3(NULL, 0, &usage);
    printf("%ld\n", usage.ru_minflt);
}

int main(int argc, char **argv) {
    static const Case cases[] = {CASE(on_threads), CASE(killed_child), CASE(idle_child),
                                 CASE(child_of_large_heap), CASE(faults_of_child)};
    site_count = argc > 2 ? atol(argv[2]) : 0;
    thread_count = argc > 3 ? atol(argv[3]) : 1;
    return RUN_CASE(cases, argv);
}
