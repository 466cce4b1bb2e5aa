// Families of processes. Parents lose 40 bytes and children 100.
#include <dlfcn.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "steps.h"

#define SELF (arguments[-2])

static void *volatile global;

static void leaky(void) {
    lose(100);
}

static void clean(void) {
    churn();
}

static void faulty(void) {
    free_twice();
}

static void fork_at_once(void (*work)(void)) {
    for (long i = 0; i < number_argument(); i++)
        start_child(work);
    for (int status; wait(&status) > 0;)
        assert(status == 0);
}

static void leaky_children(void) {
    lose(40);
    fork_at_once(leaky);
}

static void clean_children(void) {
    lose(40);
    fork_at_once(clean);
}

static void children_after_an_error(void) {
    faulty();
    assert(await_child(start_child(clean)) == 0);
    assert(await_child(start_child(faulty)) == 0);
}

static void children_after_an_overflow(void) {
    global = malloc(24);
    ((volatile char *)global)[24] = 0;
    fork_at_once(clean);
}

static void children_among_busy_threads(void) {
    for (int i = 0; i < 8; i++)
        start_thread(churn_forever, NULL);
    leaky_children();
}

static sem_t holding;

static void *hold(void *unused) {
    void *volatile block = malloc(300);
    sem_post(&holding);
    park(block);
    return unused;
}

static void start_holder(void) {
    sem_init(&holding, 0, 0);
    start_thread(hold, NULL);
    sem_wait(&holding);
}

static void child_of_a_holding_thread(void) {
    start_holder();
    lose(40);
    assert(await_child(start_child(leaky)) == 0);
}

static void *fork_here(void *unused) {
    assert(await_child(start_child(leaky)) == 0);
    return unused;
}

static void child_forked_by_a_thread(void) {
    void *volatile local = malloc(300);
    lose(40);
    pthread_join(start_thread(fork_here, NULL), NULL);
    free(local);
}

static void hang_a_block_on_the_inherited_one(void) {
    *(void **)global = malloc(500);
    leaky();
}

static void child_uses_inherited_blocks(void) {
    global = malloc(300);
    lose(40);
    assert(await_child(start_child(hang_a_block_on_the_inherited_one)) == 0);
}

static void by_daemon(void) {
    lose(40);
    assert(daemon(0, 1) == 0);
    leaky();
}

static void by_forking_twice(void) {
    lose(40);
    if (fork() != 0)
        exit(0);
    setsid();
    if (fork() != 0)
        _exit(0);
    leaky();
}

static void exec_leaky(void) {
    execl(SELF, SELF, "leaky", NULL);
    _exit(127);
}

static void by_fork_and_exec(void) {
    lose(40);
    assert(await_child(start_child(exec_leaky)) == 0);
}

static void by_vfork(void) {
    pid_t child = vfork();
    if (child == 0) {
        signal(SIGTERM, SIG_IGN); // the child's dispositions are its own, though its memory is not
        exec_leaky();
    }
    assert(await_child(child) == 0 && signal(SIGTERM, SIG_DFL) == SIG_DFL);
    lose(40);
}

static void by_posix_spawn(void) {
    pid_t child;
    lose(40);
    assert(posix_spawn(&child, SELF, NULL, NULL, (char *[]){SELF, "leaky", NULL}, environ) == 0);
    assert(await_child(child) == 0);
}

static void by_popen(void) {
    lose(40);
    setenv("SELF", SELF, 1);
    assert(pclose(popen("cd /; \"$SELF\" leaky", "r")) == 0);
}

static void vfork_children_that_fail(void) {
    pid_t child = vfork();
    if (child == 0) {
        execl("/no/such/program", "program", NULL);
        _exit(127);
    }
    assert(WEXITSTATUS(await_child(child)) == 127);
    child = vfork();
    if (child == 0) {
        kill(getpid(), SIGTERM);
        _exit(0);
    }
    assert(WTERMSIG(await_child(child)) == SIGTERM);
    lose(40);
}

static void fork_in_a_new_namespace(void) {
    require(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
    assert(await_child(start_child(leaky)) == 0);
}

static void children_with_equal_pids(void) {
    lose(40);
    for (int i = 0; i < 3; i++)
        require(await_child(start_child(fork_in_a_new_namespace)) == 0);
}

static void complain(int number) {
    (void)number;
    say("noticed");
}

static void notice_fork(void) {
    complain(0);
}

// Naming an error's frames starts a process, of which the program must see no sign.
static void watch_for_children(void) {
    signal(SIGCHLD, complain);
    pthread_atfork(notice_fork, NULL, NULL);
    faulty();
    assert(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
}

MAIN(CASE(leaky), CASE(clean), CASE(leaky_children), CASE(clean_children),
     CASE(children_after_an_error), CASE(children_after_an_overflow),
     CASE(children_among_busy_threads), CASE(child_of_a_holding_thread),
     CASE(child_forked_by_a_thread), CASE(child_uses_inherited_blocks), CASE(by_daemon),
     CASE(by_forking_twice), CASE(by_fork_and_exec), CASE(by_vfork), CASE(by_posix_spawn),
     CASE(by_popen), CASE(vfork_children_that_fail), CASE(children_with_equal_pids),
     CASE(watch_for_children))
