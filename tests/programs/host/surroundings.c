// Each case changes what the process can reach, and then frees a block twice and loses 40 bytes.
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "steps.h"

#define NOBODY 65534
#define DESCRIPTORS 1024

static void misbehave(void) {
    free_twice();
    lose(40);
}

static void limit(int resource, rlim_t value) {
    assert(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void behave(void) {
    churn();
}

static void change_nothing(void) {
    misbehave();
}

static void close_the_streams(void) {
    fclose(stdout);
    fclose(stderr);
    misbehave();
}

static void open_data(void) {
    assert(write(open("data", O_WRONLY | O_CREAT, 0600), "data", 4) == 4);
}

static void close_everything(void) {
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        close(descriptor);
    open_data();
}

static void reuse_the_streams(void) {
    close_everything();
    assert(dup2(0, 1) == 1 && dup2(0, 2) == 2);
    misbehave();
}

static void fill_the_table(void) {
    limit(RLIMIT_NOFILE, DESCRIPTORS);
    while (dup(0) >= 0)
        continue;
}

static void reuse_every_descriptor(void) {
    close_everything();
    fill_the_table();
    misbehave();
}

static void count_descriptors(void) {
    misbehave();
    int count = 0;
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    printf("%d\n", count);
}

static void change_directory(void) {
    assert(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    misbehave();
}

static void clear_the_environment(void) {
    clearenv();
    misbehave();
}

// As servers do to show their state in ps.
static void overwrite_the_title(void) {
    for (char **word = arguments - 2; *word; word++)
        memset(*word, 'x', strlen(*word));
    for (char **entry = environ; *entry; entry++)
        memset(*entry, 'x', strlen(*entry));
    misbehave();
}

static void forbid_new_files(void) {
    umask(0777);
    misbehave();
}

static void enter_an_empty_root(void) {
    assert(mkdir("root", 0700) == 0);
    require(chroot("root") == 0 || (unshare(CLONE_NEWUSER) == 0 && chroot("root") == 0));
    assert(chdir("/") == 0);
}

static void change_root(void) {
    enter_an_empty_root();
    misbehave();
}

static void change_root_and_fork(void) {
    enter_an_empty_root();
    assert(await_child(start_child(misbehave)) == 0);
}

static void become_nobody(void) {
    const char *call = arguments[0];
    require(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0);
    require((strcmp(call, "setuid") == 0     ? setuid(NOBODY)
             : strcmp(call, "seteuid") == 0  ? seteuid(NOBODY)
             : strcmp(call, "setreuid") == 0 ? setreuid(NOBODY, NOBODY)
                                             : setresuid(NOBODY, NOBODY, NOBODY)) == 0);
}

static void drop_privileges(void) {
    start_thread(park, NULL);
    become_nobody();
    misbehave();
}

static void drop_privileges_and_fork(void) {
    become_nobody();
    assert(await_child(start_child(misbehave)) == 0);
}

static void drop_privileges_and_close_everything(void) {
    close_everything();
    become_nobody();
    for (int descriptor = 1; descriptor < DESCRIPTORS; descriptor++)
        dup2(0, descriptor);
    misbehave();
}

static void limit_file_size(void) {
    limit(RLIMIT_FSIZE, 0);
    misbehave();
}

// In a mount namespace of its own, so only this process sees the small disk.
static void fill_the_disk(void) {
    require(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
            mount("small", "disk", "tmpfs", 0, "size=64k") == 0);
    int filler = open("disk/filler", O_WRONLY | O_CREAT, 0600);
    while (write(filler, "12345678", 8) > 0)
        continue;
    close_everything(); // or Puddle would write to the log that it opened before the mount
    misbehave();
}

static void install_filter(const int *calls, size_t count, uint32_t if_listed, uint32_t if_not) {
    struct sock_filter steps[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (size_t i = 0; i < count; i++) {
        steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_listed);
    }
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_not);
    struct sock_fprog filter = {length, steps};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    require((strcmp(arguments[0], "prctl") == 0
                 ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
                 : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)) == 0);
}

static void kill_on_spawn(void) {
    const int calls[] = {SYS_clone, SYS_clone3, SYS_ptrace, SYS_wait4};
    install_filter(calls, 4, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
}

static void forbid_spawning(void) {
    start_thread(park, NULL);
    kill_on_spawn();
    misbehave();
}

static void forbid_spawning_and_exec(void) {
    kill_on_spawn();
    execl(arguments[-2], arguments[-2], "change_nothing", NULL);
    abort();
}

static void allow_only_what_glibc_needs(void) {
    const int calls[] = {SYS_brk,     SYS_mmap,  SYS_munmap, SYS_mremap,    SYS_mprotect,
                         SYS_madvise, SYS_futex, SYS_write,  SYS_getrandom, SYS_exit_group};
    install_filter(calls, 10, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    churn();
    free(realloc(calloc(1, 8 << 20), 64 << 20));
    misbehave();
}

// The arguments go on with a way to end, and the names of the calls to forbid.
static void forbid_a_call_and_die(void) {
    static const struct {
        const char *name;
        int number;
    } CALLS[] = {{"rt_sigaction", SYS_rt_sigaction},
                 {"rt_sigreturn", SYS_rt_sigreturn},
                 {"rt_sigprocmask", SYS_rt_sigprocmask},
                 {"tgkill", SYS_tgkill},
                 {"kill", SYS_kill},
                 {"getpid", SYS_getpid},
                 {"gettid", SYS_gettid},
                 {"futex", SYS_futex},
                 {"rt_tgsigqueueinfo", SYS_rt_tgsigqueueinfo}};
    int forbidden[16];
    size_t count = 0;
    for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
        for (char **name = arguments + 2; *name; name++)
            if (strcmp(*name, CALLS[i].name) == 0)
                forbidden[count++] = CALLS[i].number;
    assert(count != 0);
    install_filter(forbidden, count, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    lose(40);
    if (strcmp(arguments[1], "fault") == 0)
        *(volatile int *)(uintptr_t)getpagesize() = 0;
    if (strcmp(arguments[1], "alarm") == 0 && ualarm(1, 0) == 0)
        park(NULL);
}

static void enter_strict_mode(void) {
    misbehave();
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    say("strict");
    syscall(SYS_exit, 0);
}

MAIN(CASE(behave), CASE(change_nothing), CASE(close_the_streams), CASE(reuse_the_streams),
     CASE(reuse_every_descriptor), CASE(count_descriptors), CASE(change_directory),
     CASE(clear_the_environment), CASE(overwrite_the_title), CASE(forbid_new_files),
     CASE(change_root), CASE(change_root_and_fork), CASE(drop_privileges),
     CASE(drop_privileges_and_fork), CASE(drop_privileges_and_close_everything),
     CASE(limit_file_size), CASE(fill_the_disk), CASE(forbid_spawning),
     CASE(forbid_spawning_and_exec), CASE(allow_only_what_glibc_needs), CASE(forbid_a_call_and_die),
     CASE(enter_strict_mode))
