// Programs that have plans of their own for signals. Each prints and ends as it would under glibc.
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>

#include "steps.h"

__attribute__((constructor)) static void lose_first(void) {
    lose(40);
}

static void announce(int number) {
    (void)number;
    say("handled");
}

static const char *name_of(void (*handler)(int)) {
    return handler == SIG_DFL    ? "default"
           : handler == SIG_IGN  ? "ignored"
           : handler == SIG_HOLD ? "held"
           : handler == SIG_ERR  ? "refused"
           : handler == announce ? "own"
                                 : "foreign";
}

// libc adds this flag to each action that it sets, also where it only restores one.
#define RESTORER_FLAG 0x04000000

static void show(int number) {
    struct sigaction action = {0};
    int result = sigaction(number, NULL, &action);
    printf("%d: %d %s flags=%x masks_itself=%d\n", number, result, name_of(action.sa_handler),
           action.sa_flags & ~RESTORER_FLAG, sigismember(&action.sa_mask, number));
}

static void look_at_everything(void) {
    for (int number = 0; number <= NSIG; number++)
        show(number);
    sigset_t blocked = {0};
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    stack_t alternate;
    sigaltstack(NULL, &alternate);
    printf("blocked=%d alternate=%x\n", !sigisemptyset(&blocked), alternate.ss_flags);
}

static void set_by_every_call(void) {
    sighandler_t (*const calls[])(int, sighandler_t) = {signal, sysv_signal, ssignal, sigset};
    const int numbers[] = {SIGTERM, SIGSEGV, SIGCHLD, SIGKILL};
    for (size_t i = 0; i < 16; i++) {
        const sighandler_t handlers[] = {announce, SIG_DFL, SIG_IGN, SIG_DFL, SIG_DFL};
        for (size_t step = 0; step < 5; step++) {
            puts(name_of(calls[i % 4](numbers[i / 4], handlers[step])));
            show(numbers[i / 4]);
        }
    }
    puts(name_of(sigset(SIGHUP, SIG_HOLD)));
    puts(name_of(sigset(SIGHUP, SIG_DFL)));
    siginterrupt(SIGINT, 0);
    show(SIGINT);
    sigignore(SIGINT);
    show(SIGINT);
}

static void handle_and_carry_on(void) {
    signal(SIGTERM, announce);
    raise(SIGTERM);
    raise(SIGTERM);
}

static void ignore_and_carry_on(void) {
    signal(SIGTERM, SIG_IGN);
    raise(SIGTERM);
}

static void die_by_default(int number) {
    announce(number);
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_and_raise_again(void) {
    signal(SIGTERM, die_by_default);
    raise(SIGTERM);
}

static void restore_what_was_saved(void) {
    struct sigaction saved;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = announce}, &saved);
    raise(SIGTERM);
    sigaction(SIGTERM, &saved, NULL);
    raise(SIGTERM);
}

static void handle_once(void) {
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = announce, .sa_flags = SA_RESETHAND}, NULL);
    raise(SIGTERM);
    show(SIGTERM);
    fflush(stdout);
    raise(SIGTERM);
}

static void return_into_the_fault(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = announce, .sa_flags = SA_RESETHAND}, NULL);
    volatile int *volatile nowhere = NULL;
    *nowhere = 1;
}

static void return_into_abort(void) {
    signal(SIGABRT, announce);
    abort();
}

// libc saves and restores SIGINT by itself here.
static void die_after_system(void) {
    assert(system("exit 0") == 0);
    show(SIGINT);
    fflush(stdout);
    raise(SIGINT);
}

static sigjmp_buf recovery;

static void recover(int number) {
    siglongjmp(recovery, number);
}

static void live_on_faults(void) {
    volatile char *closed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, recover);
    static int recovered;
    if (sigsetjmp(recovery, 1) != 0)
        recovered++;
    churn();
    if (recovered < 100)
        closed[0] = 1;
    printf("%d\n", recovered);
}

static void wait_for_a_blocked_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    raise(SIGTERM);
    int number;
    sigwait(&set, &number);
    raise(SIGTERM);
    struct signalfd_siginfo info;
    assert(read(signalfd(-1, &set, 0), &info, sizeof info) == sizeof info);
    printf("%d %u\n", number, info.ssi_signo);
}

static void send_oneself_sigterm(void) {
    kill(getpid(), SIGTERM);
    say("alive");
}

// The kernel drops a signal that the first process of a namespace leaves at its default.
static void be_init(void) {
    require(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
    printf("%d\n", await_child(start_child(send_oneself_sigterm)));
}

MAIN(CASE(look_at_everything), CASE(set_by_every_call), CASE(handle_and_carry_on),
     CASE(ignore_and_carry_on), CASE(handle_and_raise_again), CASE(restore_what_was_saved),
     CASE(handle_once), CASE(return_into_the_fault), CASE(return_into_abort),
     CASE(die_after_system), CASE(live_on_faults), CASE(wait_for_a_blocked_signal), CASE(be_init))
