// Loses blocks on stacks that then lie idle, so that nothing overwrites what malloc left there.
// The second argument is the number of blocks that each stack loses.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "cases.h"

static int jobs;

NOINLINE static void lose_blocks(void) {
    for (int i = 0; i < jobs; i++)
        if (malloc(100) == NULL)
            abort();
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more_work = PTHREAD_COND_INITIALIZER;
static sem_t done;

static void *work_then_wait(void *unused) {
    lose_blocks();
    pthread_mutex_lock(&mutex);
    sem_post(&done);
    while (pthread_cond_wait(&more_work, &mutex) == 0) {
    }
    return unused;
}

static void idle_threads(void) {
    sem_init(&done, 0, 0);
    for (int i = 0; i < 20; i++) {
        pthread_create(&(pthread_t){0}, NULL, work_then_wait, NULL);
        sem_wait(&done);
    }
    pthread_mutex_lock(&mutex); // the last thread is waiting too
}

// The stacks stay mapped, as in a pool of them.
static void finished_fibres(void) {
    static ucontext_t scheduler, fibre;
    for (volatile int i = 0; i < 100; i++) {
        getcontext(&fibre);
        fibre.uc_stack.ss_size = 65536;
        fibre.uc_stack.ss_sp = mmap(NULL, fibre.uc_stack.ss_size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        fibre.uc_link = &scheduler;
        makecontext(&fibre, lose_blocks, 0);
        swapcontext(&scheduler, &fibre);
    }
}

int main(int argc, char **argv) {
    static const Case cases[] = {CASE(idle_threads), CASE(finished_fibres)};
    jobs = argc > 2 ? atoi(argv[2]) : 1;
    return RUN_CASE(cases, argv);
}
