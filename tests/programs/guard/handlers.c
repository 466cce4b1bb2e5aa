// A program with its own use for SIGSEGV, and then an overrun of a 64-byte block.
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cases.h"

#define CRASH_STATUS 70

static char *own_page;
static volatile int own_faults;

NOINLINE void *culprit(void *unused) {
    volatile char *block = malloc(64);
    block[64] = 'x';
    return unused;
}

// As a collector or a JIT does: faults on its own page are routine, and any other is a crash.
static void on_fault(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    if (info->si_addr != own_page)
        _exit(CRASH_STATUS);
    own_faults++;
    mprotect(own_page, 1, PROT_READ | PROT_WRITE);
}

static void use_own_page(char *page) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, before;
    assert(sigaction(SIGSEGV, &action, &before) == 0 && before.sa_handler == SIG_DFL);
    assert(sigaction(SIGSEGV, NULL, &before) == 0 && before.sa_sigaction == on_fault);
    own_page = page;
    for (int i = 0; i < 3; i++) {
        assert(mprotect(page, 1, PROT_NONE) == 0);
        *(volatile char *)page = 'x';
    }
    printf("%d faults handled\n", own_faults);
    fflush(stdout);
}

static void own_mapping(void) {
    use_own_page(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void own_heap_page(void) {
    use_own_page(valloc(getpagesize()));
    free(own_page);
}

static void overrun_with_a_handler(void) {
    own_mapping();
    culprit(NULL);
}

static void do_nothing(int number) {
    (void)number;
}

static void overrun_with_a_handler_that_returns(void) {
    signal(SIGSEGV, do_nothing);
    culprit(NULL);
}

static void overrun_while_ignoring(void) {
    signal(SIGSEGV, SIG_IGN);
    culprit(NULL);
}

static void overrun_on_a_small_stack(void) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, sysconf(_SC_THREAD_STACK_MIN));
    assert(pthread_create(&thread, &small, culprit, NULL) == 0);
    pthread_join(thread, NULL);
}

static void null_pointer(void) {
    free(malloc(64));
    *(volatile char *)own_page = 'x';
}

int main(int argc, char **argv) {
    (void)argc;
    static const Case cases[] = {CASE(own_mapping),
                                 CASE(own_heap_page),
                                 CASE(overrun_with_a_handler),
                                 CASE(overrun_with_a_handler_that_returns),
                                 CASE(overrun_while_ignoring),
                                 CASE(overrun_on_a_small_stack),
                                 CASE(null_pointer)};
    return RUN_CASE(cases, argv);
}
