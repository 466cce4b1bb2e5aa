// Does the work that the second argument names on a stack with little room.
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "steps.h"

#define SMALL (16 << 10)
#define JUNK 0xA5

static void allocate(void) {
    free(realloc(calloc(1, 100), 5000));
    free(realloc(malloc(1 << 20), 8 << 20));
    free(aligned_alloc(4096, 100));
}

static void misbehave(void) {
    drop_block(40);
    free_twice();
}

static void misbehave_and_exit(void) {
    misbehave();
    exit(0);
}

static void work(void) {
    const Case cases[] = {CASE(allocate), CASE(misbehave), CASE(misbehave_and_exit)};
    assert(run_case(cases, 3, arguments[0]) == 0);
}

// Between two closed pages, and full of junk.
static char *make_stack(size_t size) {
    size_t page = (size_t)getpagesize();
    char *stack = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(mprotect(stack + page, size, PROT_READ | PROT_WRITE) == 0);
    return memset(stack + page, JUNK, size);
}

static void *work_on_thread(void *unused) {
    work();
    return unused;
}

static void on_a_thread(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    pthread_t thread;
    assert(pthread_create(&thread, &attributes, work_on_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

// Returns how much of the stack was used.
static size_t run_fibre(void (*function)(void)) {
    static ucontext_t home;
    static ucontext_t fibre;
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = make_stack(SMALL), .ss_size = SMALL};
    fibre.uc_link = &home;
    makecontext(&fibre, function, 0);
    swapcontext(&home, &fibre);
    const unsigned char *stack = fibre.uc_stack.ss_sp;
    size_t untouched = 0;
    while (stack[untouched] == JUNK)
        untouched++;
    munmap(fibre.uc_stack.ss_sp, SMALL);
    return SMALL - untouched;
}

static void on_a_fibre(void) {
    run_fibre(work);
}

static void measure(void) {
    printf("%zu\n", run_fibre(work));
}

// As hand-written context switches leave it: what should be the return address is junk.
static void work_below_junk(void) {
    volatile uintptr_t *frame = __builtin_frame_address(0);
    uintptr_t saved[2] = {frame[0], frame[1]};
    frame[0] = frame[1] = (uintptr_t)work_below_junk + 40;
    work();
    frame[0] = saved[0];
    frame[1] = saved[1];
}

static void on_a_fibre_with_a_false_caller(void) {
    run_fibre(work_below_junk);
}

static void work_on_signal(int number) {
    (void)number;
    work();
}

static void on_an_alternate_stack(void) {
    stack_t stack = {.ss_sp = make_stack(SMALL), .ss_size = SMALL};
    assert(sigaltstack(&stack, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_on_signal, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    memset(stack.ss_sp, 0, SMALL);
}

MAIN(CASE(on_a_thread), CASE(on_a_fibre), CASE(on_a_fibre_with_a_false_caller),
     CASE(on_an_alternate_stack), CASE(measure))
