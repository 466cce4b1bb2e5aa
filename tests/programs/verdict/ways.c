// Ways for a process's leak to go astray between it and the verdict. Each case loses 100 bytes
// somewhere, or starts the program that is given; and exits with 0.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "host/steps.h"

#define NOBODY 65534

STEP void leak(void) {
    lose(100);
    __asm__ volatile("");
}

// The process gives something up, and then its child leaks: by itself, or as the given program.
static void leak_in_a_child(void) {
    pid_t child = fork();
    if (child == 0) {
        if (arguments[0] != NULL)
            assert(execv(arguments[0], arguments) == 0);
        leak();
        exit(0);
    }
    assert(await_child(child) == 0);
}

static void drop_privileges(void) {
    require(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

static void as_another_user(void) {
    drop_privileges();
    leak_in_a_child();
}

static void without_a_network(void) {
    require(unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0);
    leak_in_a_child();
}

static void without_a_network_or_descriptors(void) {
    require(unshare(CLONE_NEWNET) == 0);
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        close(descriptor);
    leak_in_a_child();
}

static void in_another_pid_namespace(void) {
    require(unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
    leak_in_a_child();
}

static void limit(int resource, rlim_t value) {
    assert(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void without_file_size(void) {
    limit(RLIMIT_FSIZE, 0);
    leak_in_a_child();
}

static void without_descriptors(void) {
    limit(RLIMIT_NOFILE, 32);
    while (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0)
        continue;
    leak_in_a_child();
}

static void in_another_root(void) {
    require(chroot(".") == 0);
    drop_privileges();
    leak();
}

static void filter(const struct sock_filter *steps, size_t size) {
    struct sock_fprog program = {(unsigned short)(size / sizeof *steps),
                                 (struct sock_filter *)steps};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)
#define OTHERWISE(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), OTHERWISE(action)

static void without_sockets(void) {
    static const struct sock_filter steps[] = {LOAD_NUMBER, ON(socket, KILL_PROCESS),
                                               ON(connect, KILL_PROCESS), OTHERWISE(ALLOW)};
    filter(steps, sizeof steps);
    leak_in_a_child();
}

static void with_few_system_calls(void) {
    static const struct sock_filter steps[] = {
        LOAD_NUMBER,       ON(brk, ALLOW),        ON(mmap, ALLOW),        ON(munmap, ALLOW),
        ON(mremap, ALLOW), ON(madvise, ALLOW),    ON(mprotect, ALLOW),    ON(futex, ALLOW),
        ON(write, ALLOW),  ON(exit_group, ALLOW), OTHERWISE(KILL_PROCESS)};
    filter(steps, sizeof steps);
    free(malloc(8));
}

static void by_fork(void) {
    leak_in_a_child();
}

static void leak_if_child(pid_t child) {
    if (child == 0) {
        leak();
        _exit(0);
    }
    assert(await_child(child) == 0);
}

static void by_a_bare_fork(void) {
#if __GLIBC_PREREQ(2, 34)
    leak_if_child(_Fork());
#else
    require(0);
#endif
}

static void by_a_raw_clone(void) {
    leak_if_child((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

static int leak_and_return(void *) {
    leak();
    return 0;
}

static void by_clone(void) {
    static char stack[1 << 16];
    wipe_dead_stack(); // binding its call later would save registers on that stack, which is a root
    assert(await_child(clone(leak_and_return, stack + sizeof stack, SIGCHLD, NULL)) == 0);
}

static void before_a_raw_exec(void) {
    leak();
    syscall(SYS_execve, "/bin/true", (char *[]){"true", NULL}, environ);
    abort();
}

// The kernel finds these arguments too long only once it is asked.
static void refuse_an_exec(void) {
    static char huge[200000];
    memset(huge, 'x', sizeof huge - 1);
    assert(execl("/bin/true", "true", huge, NULL) < 0 && errno == E2BIG);
}

static void before_refused_execs(void) {
    leak();
    refuse_an_exec();
    refuse_an_exec();
    assert(execl("./text", "text", NULL) < 0);
}

static void wait_after_a_refused_exec(void) {
    leak();
    refuse_an_exec();
    char line[32];
    snprintf(line, sizeof line, "%d", getpid());
    say(line);
    await_input();
}

static void wait_as_another_user(void) {
    drop_privileges();
    wait_after_a_refused_exec();
}

static void wait_in_a_worker(void) {
    lose(40);
    exit(WEXITSTATUS(await_child(start_child(wait_as_another_user))));
}

static void by_exec(void) {
    execv(arguments[0], arguments);
    abort();
}

static void by_vfork(void) {
    pid_t child = vfork();
    if (child == 0) {
        execv(arguments[0], arguments);
        _exit(1);
    }
    assert(await_child(child) == 0);
}

static void by_posix_spawn(void) {
    pid_t child;
    assert(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
    assert(await_child(child) == 0);
}

static void by_system_with_no_environment(void) {
    clearenv();
    assert(system(arguments[0]) == 0);
}

static void exit_past_libc(void) {
    leak();
#ifdef __x86_64__
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
#else
    __asm__ volatile("mov x8, 94\nmov x0, 0\nsvc 0" : : : "x0", "x8");
#endif
}

static void be_killed(void) {
    leak();
    raise(SIGKILL);
}

static void outlive_the_parent(void) {
    if (fork() == 0) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        sleep(60);
    }
}

static void by_daemon(void) {
    assert(daemon(1, 0) == 0);
    leak();
}

STEP void write_to_null(void) {
    static volatile int *volatile nowhere;
    *nowhere = 1;
}

static void crash(void) {
    write_to_null();
    __asm__ volatile("");
}

static void overflow(void) {
    char *volatile block = malloc(10);
    block[10] = 1;
    free(block);
}

static void do_nothing(void) {}

MAIN(CASE(as_another_user), CASE(without_a_network), CASE(without_a_network_or_descriptors),
     CASE(in_another_pid_namespace), CASE(without_file_size), CASE(without_descriptors),
     CASE(in_another_root), CASE(without_sockets), CASE(with_few_system_calls), CASE(by_fork),
     CASE(by_a_bare_fork), CASE(by_a_raw_clone), CASE(by_clone), CASE(before_a_raw_exec),
     CASE(before_refused_execs), CASE(wait_after_a_refused_exec), CASE(wait_in_a_worker),
     CASE(by_exec), CASE(by_vfork), CASE(by_posix_spawn), CASE(by_system_with_no_environment),
     CASE(exit_past_libc), CASE(be_killed), CASE(outlive_the_parent), CASE(by_daemon), CASE(crash),
     CASE(overflow), CASE(do_nothing))
