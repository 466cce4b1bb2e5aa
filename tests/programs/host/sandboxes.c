// Seccomp filters that differ from thread to thread or have a supervisor, and unusual threads.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "steps.h"

#define LARGE (64 << 20)

// Gives one call a verdict and allows the rest. Filters with different salts are different.
static int filter_call(int call, uint32_t verdict, unsigned flags, uint32_t salt) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_IMM, salt), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    long result =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){5, steps});
    require(result >= 0);
    return (int)result;
}

static void allocate_much(void) {
    void *block = malloc(LARGE);
    assert(block != NULL);
    free(block);
}

static void *filter_and_allocate(void *salt) {
    filter_call(SYS_ptrace, SECCOMP_RET_KILL_PROCESS, 0, (uint32_t)(uintptr_t)salt);
    allocate_much();
    return NULL;
}

static void filter_many_workers(void) {
    for (long i = 0; i < 300; i++)
        pthread_join(start_thread(filter_and_allocate, (void *)(i * number_argument())), NULL);
    allocate_much();
    lose(40);
}

static void *forbid_mapping(void *) {
    filter_call(SYS_mmap, SECCOMP_RET_ERRNO | ENOMEM, 0, 0);
    return NULL;
}

static void *allocate_on_thread(void *) {
    allocate_much();
    return NULL;
}

static void filter_one_worker(void) {
    pthread_join(start_thread(forbid_mapping, NULL), NULL);
    pthread_join(start_thread(allocate_on_thread, NULL), NULL);
    allocate_much();
    lose(40);
}

// The report would open files on this thread.
static void *exit_on_thread(void *) {
    exit(0);
}

static void inherit_a_filter(void) {
    lose(40);
    filter_call(SYS_openat, SECCOMP_RET_KILL_PROCESS, 0, 0);
    pthread_join(start_thread(exit_on_thread, NULL), NULL);
}

static void *forbid_opening_everywhere(void *) {
    filter_call(SYS_openat, SECCOMP_RET_KILL_PROCESS, SECCOMP_FILTER_FLAG_TSYNC, 0);
    return NULL;
}

static void spread_a_filter(void) {
    lose(40);
    pthread_join(start_thread(forbid_opening_everywhere, NULL), NULL);
}

static volatile bool is_ready;

static void *forbid_handlers_and_park(void *) {
    filter_call(SYS_rt_sigreturn, SECCOMP_RET_KILL_PROCESS, 0, 0);
    is_ready = true;
    return park(NULL);
}

static void keep_a_thread_that_takes_no_signal(void) {
    start_thread(forbid_handlers_and_park, NULL);
    while (!is_ready)
        usleep(1000);
}

static void take_no_signal(void) {
    filter_call(SYS_rt_sigreturn, SECCOMP_RET_KILL_PROCESS, 0, 0);
    say("ready");
    await_input();
}

static volatile int listener = -1;

static void *supervise(void *) {
    while (listener < 0)
        usleep(1000);
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
            ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
                  &(struct seccomp_notif_resp){.id = call.id,
                                               .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
}

static void have_a_supervisor(void) {
    start_thread(supervise, NULL);
    lose(40);
    int call = strcmp(arguments[0], "mmap") == 0 ? SYS_mmap : SYS_openat;
    listener = filter_call(call, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0);
    allocate_much();
}

static void *hold_in_a_register(void *) {
    uintptr_t hidden = ~(uintptr_t)malloc(444);
    wipe_dead_stack();
    __asm__ volatile("" : "+r"(hidden));
    uintptr_t block = ~hidden;
    for (is_ready = true;;)
        __asm__ volatile("" : "+r"(block));
}

// For `unshare --pid --fork`, which leaves the outer namespace's /proc in place.
static void hold_a_block_on_a_thread(void) {
    start_thread(hold_in_a_register, NULL);
    while (!is_ready)
        usleep(1000);
    lose(40);
}

static void hold_a_block_without_proc(void) {
    filter_call(SYS_openat, SECCOMP_RET_KILL_PROCESS, 0, 0);
    hold_a_block_on_a_thread();
}

// The kernel starts a thread to poll the ring.
static void have_a_kernel_worker(void) {
    const int io_uring_setup = 425;
    uint32_t parameters[30] = {[2] = 2}; // IORING_SETUP_SQPOLL
    start_thread(park, NULL);
    require(syscall(io_uring_setup, 8, parameters) >= 0);
    lose(40);
}

MAIN(CASE(filter_many_workers), CASE(filter_one_worker), CASE(inherit_a_filter),
     CASE(spread_a_filter), CASE(keep_a_thread_that_takes_no_signal), CASE(take_no_signal),
     CASE(have_a_supervisor), CASE(hold_a_block_on_a_thread), CASE(hold_a_block_without_proc),
     CASE(have_a_kernel_worker))
