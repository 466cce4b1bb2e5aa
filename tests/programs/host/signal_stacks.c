// Signals and stacks: handlers that need room, and stacks that have none to spare.
#include <signal.h>
#include <sys/syscall.h>
#include <threads.h>
#include <ucontext.h>

#include "steps.h"

#define FIBRE_SIZE 1024

static char *near_caller;

static void use_a_megabyte(int number, siginfo_t *info, void *context) {
    volatile char bytes[1 << 20];
    for (size_t i = sizeof bytes; i > 0; i--)
        bytes[i - 1] = 1;
    stack_t alternate;
    sigaltstack(NULL, &alternate);
    assert(info->si_signo == number && (alternate.ss_flags & SS_DISABLE) != 0);
    assert((size_t)(near_caller - (char *)context) < 65536);
    lose(40);
}

// A value in a vector register must survive the move of the signal's frame.
static void *take_a_signal(void *argument) {
    char here;
    near_caller = &here;
    free(malloc(1));
    volatile double half = 0.5;
    double kept = half * 3;
    raise((int)(intptr_t)argument);
    assert(kept == 1.5);
    return NULL;
}

static void handle_without_an_alternate_stack(void) {
    int number = (int)number_argument();
    struct sigaction action = {.sa_sigaction = use_a_megabyte, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    sigaction(number, &action, NULL);
    take_a_signal((void *)(intptr_t)number);
    pthread_join(start_thread(take_a_signal, (void *)(intptr_t)number), NULL);
    sigaction(number, NULL, &action);
    assert(action.sa_sigaction == use_a_megabyte);
    say("handled");
}

static char own_stack[65536];

static void say_where(int) {
    char here;
    say((size_t)(&here - own_stack) < sizeof own_stack ? "alternate" : "ordinary");
}

static void handle_on_an_alternate_stack(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = say_where, .sa_flags = SA_ONSTACK}, NULL);
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    raise(SIGUSR1);
}

static stack_t adopted;

static void expect_adopted_stack(int, siginfo_t *, void *) {
    char here;
    assert((size_t)(&here - (char *)adopted.ss_sp) < adopted.ss_size);
    say("adopted");
}

// Go's runtime asks the kernel for an alternate stack, and sets one only if there is none.
static void adopt_a_stack_as_go_does(void) {
    syscall(SYS_sigaltstack, NULL, &adopted);
    if ((adopted.ss_flags & SS_DISABLE) != 0) {
        adopted = (stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack};
        syscall(SYS_sigaltstack, &adopted, NULL);
    }
    struct sigaction action = {.sa_sigaction = expect_adopted_stack,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGURG, &action, NULL);
    raise(SIGURG);
}

static void give_small_stack(size_t size) {
    memset(own_stack, 1, sizeof own_stack);
    stack_t stack = {.ss_sp = own_stack + sizeof own_stack - size, .ss_size = size};
    stack_t shown;
    assert(sigaltstack(&stack, NULL) == 0 && sigaltstack(NULL, &shown) == 0);
    assert(shown.ss_sp == stack.ss_sp && shown.ss_size == size && shown.ss_flags == 0);
}

static void *park_with_a_small_stack(void *) {
    give_small_stack((size_t)number_argument());
    raise(SIGUSR2);
    say("ready");
    return park(NULL);
}

// SIGUSR2 is the snapshot signal. The thread takes one itself, and is stopped for another.
static void scan_with_a_small_alternate_stack(void) {
    lose(40);
    start_thread(park_with_a_small_stack, NULL);
    await_input();
    raise(SIGUSR2);
    for (size_t i = 0; i < sizeof own_stack - (size_t)number_argument(); i++)
        assert(own_stack[i] == 1);
}

static void fill_stack_and_abort(int) {
    char here;
    volatile char filler[&here - (own_stack + sizeof own_stack - 16384) - 1500];
    filler[0] = 0;
    abort();
}

// As Rust's handler does after a stack overflow.
static void abort_on_a_full_alternate_stack(void) {
    lose(40);
    give_small_stack(16384);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = fill_stack_and_abort, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
}

STEP int recurse(int depth) {
    volatile char frame[512];
    frame[0] = (char)depth;
    return recurse(depth + 1) + frame[0];
}

static void *overflow(void *) {
    return (void *)(intptr_t)recurse(0);
}

static int overflow_in_c11(void *) {
    return recurse(0);
}

static void overflow_on_a_new_thread(void) {
    lose(40);
    pthread_join(start_thread(overflow, NULL), NULL);
}

static void overflow_on_a_c11_thread(void) {
    thrd_t thread;
    lose(40);
    thrd_create(&thread, overflow_in_c11, NULL);
    thrd_join(thread, NULL);
}

// With no alternate stack, the handler is never run.
static void overflow_past_a_handler(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = say_where, .sa_flags = SA_ONSTACK}, NULL);
    overflow_on_a_new_thread();
}

static struct {
    char below[16384];
    char stack[FIBRE_SIZE];
} fibre_memory;
static volatile bool is_on_fibre;
static volatile bool may_leave_fibre;

static void spin(void) {
    is_on_fibre = true;
    while (!may_leave_fibre)
        continue;
}

static void *run_fibre(void *) {
    static ucontext_t fibre, outside;
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = fibre_memory.stack, .ss_size = FIBRE_SIZE};
    fibre.uc_link = &outside;
    makecontext(&fibre, spin, 0);
    swapcontext(&outside, &fibre);
    return NULL;
}

static void check_below_fibre(void) {
    for (size_t i = 0; i < sizeof fibre_memory.below; i++)
        assert(fibre_memory.below[i] == 0);
    say("intact");
}

// The thread never allocates. SIGUSR2 is the snapshot signal.
static void scan_a_thread_on_a_fibre(void) {
    pthread_t thread = start_thread(run_fibre, NULL);
    while (!is_on_fibre)
        usleep(1000);
    raise(SIGUSR2);
    may_leave_fibre = true;
    pthread_join(thread, NULL);
    check_below_fibre();
}

static void *release_on_input(void *) {
    while (!is_on_fibre)
        usleep(1000);
    say("ready");
    await_input();
    may_leave_fibre = true;
    return NULL;
}

static void wait_on_a_fibre(void) {
    lose(40);
    start_thread(release_on_input, NULL);
    run_fibre(NULL);
    check_below_fibre();
}

static void cancel_and_wait(void) {
    lose(40);
    for (int i = 0; i < 2; i++) {
        pthread_t thread = start_thread(park, NULL);
        void *result;
        usleep(10000);
        assert(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        assert(result == PTHREAD_CANCELED);
    }
    say("ready");
    await_input();
}

static void *do_nothing(void *) {
    return NULL;
}

static long mapped_kib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages * (getpagesize() / 1024);
}

static void churn_threads(void) {
    long before = 0;
    for (int i = 0; i < 3000; i++) {
        pthread_join(start_thread(do_nothing, NULL), NULL);
        before = i == 100 ? mapped_kib() : before;
    }
    printf("%ld\n", mapped_kib() - before);
}

MAIN(CASE(handle_without_an_alternate_stack), CASE(handle_on_an_alternate_stack),
     CASE(overflow_on_a_new_thread), CASE(overflow_on_a_c11_thread), CASE(overflow_past_a_handler),
     CASE(scan_a_thread_on_a_fibre), CASE(wait_on_a_fibre), CASE(cancel_and_wait),
     CASE(scan_with_a_small_alternate_stack), CASE(abort_on_a_full_alternate_stack),
     CASE(adopt_a_stack_as_go_does), CASE(churn_threads))
