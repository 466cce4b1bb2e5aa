// Threads in every state that a report can find them in. Each case loses 40 bytes and no more.
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>

#include "steps.h"

static sem_t started;

__attribute__((constructor)) static void lose_first(void) {
    sem_init(&started, 0, 0);
    lose(40);
}

static void start_and_await(void *(*work)(void *), int count) {
    for (int i = 0; i < count; i++) {
        start_thread(work, NULL);
        sem_wait(&started);
    }
}

static void *hold_and_park(void *unused) {
    void *volatile block = malloc(1000);
    sem_post(&started);
    park(block);
    return unused;
}

static void parked(void) {
    start_and_await(hold_and_park, 200);
}

static sigset_t block_everything(void) {
    sigset_t all;
    memset(&all, 0xFF, sizeof all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    return all;
}

static void blocking_every_signal(void) {
    block_everything();
    start_and_await(hold_and_park, 4);
}

static void *hold_and_wait_for_signals(void *unused) {
    void *volatile block = malloc(1000);
    sigset_t all;
    sigfillset(&all);
    sem_post(&started);
    for (int number; block; say("woken"))
        sigwait(&all, &number);
    return unused;
}

static void waiting_for_every_signal(void) {
    block_everything();
    start_and_await(hold_and_wait_for_signals, 4);
}

static void *spin_with_a_register(void *unused) {
    void *block = malloc(1000);
    wipe_dead_stack();
    sem_post(&started);
    for (;;)
        __asm__ volatile("" : "+r"(block));
    return unused;
}

static void holding_in_a_register(void) {
    start_and_await(spin_with_a_register, 2);
}

static void *churn_busily(void *unused) {
    sem_post(&started);
    return churn_forever(unused);
}

static void inside_malloc(void) {
    start_and_await(churn_busily, 6);
}

static void *churn_once(void *unused) {
    churn();
    return unused;
}

static void *start_threads_forever(void *unused) {
    sem_post(&started);
    for (;;)
        pthread_join(start_thread(churn_once, NULL), NULL);
    return unused;
}

static void coming_and_going(void) {
    start_and_await(start_threads_forever, 3);
}

// No signal is due, so an early return is one that the program would never have seen.
static void *insist_on_sleeping(void *unused) {
    void *volatile block = malloc(1000);
    sem_post(&started);
    poll(NULL, 0, -1);
    say("woken");
    return block ? unused : NULL;
}

static void in_calls_that_do_not_restart(void) {
    start_and_await(insist_on_sleeping, 8);
    usleep(10000);
}

static void *block_past_libc(void *unused) {
    uint64_t all = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    return hold_and_park(unused);
}

static void deaf_to_signals(void) {
    start_and_await(block_past_libc, 2);
}

// libc's own uses of the two signals that it keeps for itself.
static void cancel_and_setuid_after_a_scan(void) {
    pthread_t thread = start_thread(park, NULL);
    raise(SIGUSR2);
    assert(setuid(getuid()) == 0);
    assert(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
}

static void alone(void) {
    churn();
    free_twice();
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "Threads:", 8) == 0)
            fputs(line, stdout);
    fclose(status);
}

static void *allocate_briefly(void *unused) {
    free(malloc(100));
    return unused;
}

static void run_short_threads(long count) {
    for (long i = 0; i < count; i++)
        pthread_join(start_thread(allocate_briefly, NULL), NULL);
}

// Prints the growth in resident KiB and in mappings, once the quarantine has had time to fill.
static void short_lived(void) {
    run_short_threads(number_argument() / 5);
    long resident = resident_kib();
    long mappings = mapping_count();
    run_short_threads(number_argument());
    printf("%ld %ld\n", resident_kib() - resident, mapping_count() - mappings);
}

// It allocates while it holds the thread's own lock.
static void *ask_for_attributes(void *unused) {
    pthread_attr_t attributes;
    assert(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_destroy(&attributes);
    return unused;
}

static void first_allocating_inside_libc(void) {
    pthread_join(start_thread(ask_for_attributes, NULL), NULL);
}

static void *shelf[256];

static void *swap_blocks(void *unused) {
    for (long i = 0; i < number_argument(); i++)
        free(__atomic_exchange_n(&shelf[i % 256], malloc(32), __ATOMIC_ACQ_REL));
    return unused;
}

static void freeing_for_each_other(void) {
    pthread_t threads[32];
    for (size_t i = 0; i < 32; i++)
        threads[i] = start_thread(swap_blocks, NULL);
    for (size_t i = 0; i < 32; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < 256; i++)
        free(shelf[i]);
}

MAIN(CASE(parked), CASE(blocking_every_signal), CASE(waiting_for_every_signal),
     CASE(holding_in_a_register), CASE(inside_malloc), CASE(coming_and_going),
     CASE(in_calls_that_do_not_restart), CASE(deaf_to_signals),
     CASE(cancel_and_setuid_after_a_scan), CASE(alone), CASE(short_lived),
     CASE(first_allocating_inside_libc), CASE(freeing_for_each_other))
