// Each case loses 40 bytes, and then ends in its own way.
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "steps.h"

__attribute__((constructor)) static void lose_first(void) {
    lose(40);
}

static void by_return(void) {}

static void by_exit(void) {
    exit((int)number_argument());
}

static void by__exit(void) {
    _exit((int)number_argument());
}

static void by__Exit(void) {
    _Exit((int)number_argument());
}

static void by_quick_exit(void) {
    quick_exit((int)number_argument());
}

static void by_errx(void) {
    errx((int)number_argument(), "libc calls its own exit");
}

static void by_syscall(void) {
    syscall(SYS_exit_group, number_argument());
}

static void *exit_here(void *unused) {
    by_exit();
    return unused;
}

static void by_exit_on_a_thread(void) {
    pthread_join(start_thread(exit_here, NULL), NULL);
}

static void by__exit_in_an_exit_handler(void) {
    atexit(by__exit);
}

static pthread_barrier_t together;

static void *exit_with_the_others(void *unused) {
    pthread_barrier_wait(&together);
    by__exit();
    return unused;
}

static void by_several_threads_at_once(void) {
    pthread_barrier_init(&together, NULL, 4);
    for (int i = 0; i < 3; i++)
        start_thread(exit_with_the_others, NULL);
    exit_with_the_others(NULL);
}

static void exit_on_signal(int number) {
    (void)number;
    by__exit();
}

static void by_a_handler_inside_malloc(void) {
    signal(SIGALRM, exit_on_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 3000}, NULL);
    churn_forever(NULL);
}

static void *outlive(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    return NULL;
}

static void by_the_last_thread(void) {
    start_thread(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

static void lose_more(void) {
    lose(100);
}

static void after_quick_exit_handlers(void) {
    at_quick_exit(lose_more);
    quick_exit(0);
}

static void with_unflushed_output(void) {
    printf("never flushed");
    by__exit();
}

static void past_libc(void) {
    free_twice();
#ifdef __x86_64__
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
#else
    __asm__ volatile("mov x8, %0; mov x0, 0; svc 0" : : "i"(SYS_exit_group));
#endif
}

static void by_sigkill(void) {
    free_twice();
    raise(SIGKILL);
}

// The shell prints its first argument and a variable, which shows that both arrived.
static void by_exec(void) {
    char *words[] = {"sh", "-c", "echo $0 $WORD", "argument", NULL};
    char *variables[] = {"WORD=given", NULL};
    const char *call = arguments[0];
    if (strcmp(call, "execl") == 0)
        execl("/bin/sh", words[0], words[1], words[2], words[3], NULL);
    else if (strcmp(call, "execlp") == 0)
        execlp("sh", words[0], words[1], words[2], words[3], NULL);
    else if (strcmp(call, "execle") == 0)
        execle("/bin/sh", words[0], words[1], words[2], words[3], NULL, variables);
    else if (strcmp(call, "execv") == 0)
        execv("/bin/sh", words);
    else if (strcmp(call, "execvp") == 0)
        execvp("sh", words);
    else if (strcmp(call, "execvpe") == 0)
        execvpe("sh", words, variables);
    else if (strcmp(call, "execve") == 0)
        execve("/bin/sh", words, variables);
    else if (strcmp(call, "fexecve") == 0)
        fexecve(open("/bin/sh", O_RDONLY), words, variables);
    int (*exec_at)(int, const char *, char **, char **, int) = dlsym(RTLD_DEFAULT, "execveat");
    if (strcmp(call, "execveat") == 0 && exec_at == NULL) // alone, before glibc 2.34
        execve("/bin/sh", words, variables);
    else if (strcmp(call, "execveat") == 0)
        exec_at(open("/bin", O_PATH), "sh", words, variables, 0);
    abort();
}

// As a shell does on its way along PATH.
static void after_missing_programs(void) {
    for (int i = 0; i < 20; i++) {
        assert(execl("/no/such/program", "program", NULL) == -1 && errno == ENOENT);
        assert(execlp("no-such-program", "program", NULL) == -1 && errno == ENOENT);
    }
    lose_more();
}

static void after_a_refused_exec(void) {
    start_thread(park, NULL);
    assert(execl(arguments[0], "program", NULL) == -1 && errno == ENOEXEC);
    lose_more();
}

static void by_a_signal_from_outside(void) {
    say("ready");
    await_input();
}

static void by_a_signal_among_busy_threads(void) {
    for (int i = 0; i < 3; i++)
        start_thread(churn_forever, NULL);
    say("ready");
    churn_forever(NULL);
}

// The log is there once the report is written, by when the process should have been long gone.
static void *outlive_the_report(void *unused) {
    char log[64];
    snprintf(log, sizeof log, "puddle.endings.%d.log", getpid());
    pthread_barrier_wait(&together);
    while (access(log, F_OK) != 0)
        continue;
    say("outlived");
    syscall(SYS_kill, getpid(), SIGKILL);
    return unused;
}

static void before_another_thread(void) {
    pthread_barrier_init(&together, NULL, 2);
    start_thread(outlive_the_report, NULL);
    pthread_barrier_wait(&together);
    if (strcmp(arguments[0], "abort") == 0)
        abort();
    if (strcmp(arguments[0], "exec") == 0)
        execle("/bin/true", "true", NULL, (char *[]){NULL});
    _exit(3);
}

static void by_abort(void) {
    abort();
}

static void by_assert(void) {
    assert(arguments == NULL);
}

NOINLINE static void by_a_null_pointer(void) {
    volatile int *volatile nowhere = NULL;
    *nowhere = 1;
}

static void by_a_null_call(void) {
    void (*volatile nothing)(void) = NULL;
    nothing();
    abort();
}

static void by_a_truncated_file(void) {
    volatile char *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    exit(page[0]);
}

static void by_a_broken_pipe(void) {
    int ends[2];
    assert(pipe(ends) == 0 && close(ends[0]) == 0);
    exit((int)write(ends[1], "x", 1));
}

NOINLINE static int descend(volatile const char *above) {
    volatile char frame[512] = {above[0]};
    return frame[0] != 0 ? 0 : descend(frame) + frame[1];
}

static void by_stack_overflow(void) {
    exit(descend(""));
}

typedef struct Holder {
    struct Holder *volatile next;
    void (*volatile call)(void);
} Holder;

static Holder *stale_holder(void) {
    Holder *volatile holder = malloc(sizeof *holder);
    if (strcmp(arguments[0], "freed") == 0)
        free(holder);
    return holder;
}

static void by_following_a_fill(void) {
    stale_holder()->next->next = NULL;
}

static void by_calling_a_fill(void) {
    void (*function)(void) = stale_holder()->call;
    __asm__("" : "+r"(function)); // only a fill in a register is recognised
    function();
    abort();
}

MAIN(CASE(by_return), CASE(by_exit), CASE(by__exit), CASE(by__Exit), CASE(by_quick_exit),
     CASE(by_errx), CASE(by_syscall), CASE(by_exit_on_a_thread), CASE(by__exit_in_an_exit_handler),
     CASE(by_several_threads_at_once), CASE(by_a_handler_inside_malloc), CASE(by_the_last_thread),
     CASE(after_quick_exit_handlers), CASE(with_unflushed_output), CASE(past_libc),
     CASE(by_sigkill), CASE(by_exec), CASE(after_missing_programs), CASE(after_a_refused_exec),
     CASE(by_a_signal_from_outside), CASE(by_a_signal_among_busy_threads),
     CASE(before_another_thread), CASE(by_abort), CASE(by_assert), CASE(by_a_null_pointer),
     CASE(by_a_null_call), CASE(by_a_truncated_file), CASE(by_a_broken_pipe),
     CASE(by_stack_overflow), CASE(by_following_a_fill), CASE(by_calling_a_fill))
