// Maps memory while other threads, handlers and forks get in the way. Each case prints the bytes
// and the ranges that it leaves mapped.
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

#define UNIT ((size_t)65536)
#define THREADS 8

static atomic_size_t left;
static atomic_bool is_over;

static char *map(size_t units) {
    char *start = mmap(NULL, units * UNIT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(start != MAP_FAILED);
    return start;
}

static void leave_one(void) {
    assert(munmap(map(2), UNIT) == 0);
    left++;
}

// The kernel hands one thread the addresses that another has only just unmapped.
static void *churn(void *) {
    for (int i = 0; i < 3000; i++) {
        munmap(mremap(map(1), UNIT, 3 * UNIT, MREMAP_MAYMOVE), 3 * UNIT);
        if (i % 4 == 0) {
            leave_one();
        }
    }
    return NULL;
}

static void run_threads(void *(*work)(void *), size_t count, void (*meanwhile)(pthread_t)) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < count; i++) {
        assert(pthread_create(&threads[i], NULL, work, NULL) == 0);
    }
    if (meanwhile != NULL) {
        meanwhile(threads[0]);
    }
    is_over = true;
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

static void threads(void) {
    run_threads(churn, THREADS, NULL);
}

// Each path is a new stack, so that Puddle spends much of its time with its locks held.
NOINLINE static void allocate_anew(unsigned path) { // NOLINT(misc-no-recursion)
    if (path <= 1) {
        free(malloc(8));
    } else if (path % 2 == 0) { // NOLINT(bugprone-branch-clone): the calls must be two
        allocate_anew(path / 2);
        __asm__ volatile("nop");
    } else {
        allocate_anew(path / 2);
        __asm__ volatile("nop; nop");
    }
}

static void *allocate_and_map(void *) {
    for (unsigned path = 0; !is_over; path++) {
        allocate_anew(path % 200000);
        if (path % 16 == 0) {
            munmap(map(1), UNIT);
        }
    }
    return NULL;
}

static void map_in_handler(int) {
    leave_one();
    if (left == 1000) {
        signal(SIGALRM, SIG_IGN);
        is_over = true;
    }
}

static void handlers(void) {
    signal(SIGALRM, map_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    allocate_and_map(NULL);
}

static int stopped[2];
static int resumed[2];

static void wait_in_handler(int) {
    char byte = 0;
    assert(write(stopped[1], &byte, 1) == 1 && read(resumed[0], &byte, 1) == 1);
}

// As a collector does, which stops the world and then maps memory.
static void suspend_and_map(pthread_t thread) {
    for (int i = 0; i < 40; i++) {
        char byte;
        usleep(200);
        pthread_kill(thread, SIGUSR1);
        assert(read(stopped[0], &byte, 1) == 1);
        leave_one();
        assert(write(resumed[1], &byte, 1) == 1);
    }
}

static void suspended(void) {
    assert(pipe(stopped) == 0 && pipe(resumed) == 0);
    signal(SIGUSR1, wait_in_handler);
    run_threads(allocate_and_map, 1, suspend_and_map);
}

static void *map_and_unmap(void *) {
    while (!is_over) {
        munmap(map(1), UNIT);
    }
    return NULL;
}

static void fork_and_map(pthread_t) {
    for (int i = 0; i < 30; i++) {
        if (fork() == 0) {
            leave_one();
            _exit(0);
        }
        int status;
        assert(wait(&status) > 0 && status == 0);
    }
}

static void forks(void) {
    run_threads(map_and_unmap, 2, fork_and_map);
}

int main(int, char **argv) {
    static const Case cases[] = {CASE(threads), CASE(handlers), CASE(suspended), CASE(forks)};
    int status = RUN_CASE(cases, argv);
    printf("%zu %zu\n", left * UNIT, (size_t)left);
    return status;
}
