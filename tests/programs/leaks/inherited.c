// A child drops a block that it inherited: 100 bytes that hold 30. Its parent had lost 40 bytes
// before the fork, and keeps 70 to the end.
#include <sched.h>
#include <sys/mman.h>

#include "host/steps.h"

static void **volatile dropped;
static void *volatile kept;

STEP void allocate(void) {
    dropped = calloc(1, 100);
    dropped[0] = malloc(30);
    kept = malloc(70);
    lose(40);
    __asm__ volatile("");
}

// Only the child returns, once its parent is gone.
STEP void outlive_parent(void) {
    int ends[2];
    assert(pipe(ends) == 0);
    if (fork() != 0)
        _exit(0);
    close(ends[1]);
    assert(read(ends[0], &(char){0}, 1) == 0);
}

static void drop(void) {
    dropped = NULL;
}

static void orphan_drops(void) {
    allocate();
    outlive_parent();
    drop();
}

static void orphan_keeps(void) {
    allocate();
    outlive_parent();
}

static void grandchild_drops(void) {
    allocate();
    outlive_parent();
    outlive_parent();
    drop();
}

static void both_descendants_lack_it(void) {
    allocate();
    outlive_parent();
    drop();
    outlive_parent();
}

// On one processor, the parent takes no step after its fork for as long as the child can run.
static void child_outruns_parent(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    allocate();
    volatile bool *is_ending =
        mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (fork() != 0) {
        while (!*is_ending)
            sched_yield();
        _exit(0);
    }
    drop();
    *is_ending = true;
}

static void parent_waits(void) {
    allocate();
    await_child(start_child(drop));
}

static pthread_barrier_t holding;

static void *hold_alone(void *unused) {
    void *volatile block = dropped;
    drop();
    pthread_barrier_wait(&holding);
    park(unused);
    return block;
}

static void another_thread_holds(void) {
    allocate();
    pthread_barrier_init(&holding, NULL, 2);
    start_thread(hold_alone, NULL);
    pthread_barrier_wait(&holding);
    outlive_parent();
}

MAIN(CASE(orphan_drops), CASE(orphan_keeps), CASE(grandchild_drops), CASE(both_descendants_lack_it),
     CASE(child_outruns_parent), CASE(parent_waits), CASE(another_thread_holds))
