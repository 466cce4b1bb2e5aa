#include "support.h"

#include <linux/seccomp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/arch.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "os/system_call.h"
#include "os/world.h"

Test(process, facts_agree_with_libc) {
    cr_expect(process_id() == getpid() && process_parent_id() == getppid());
    cr_expect(process_thread_exists(getpid(), process_thread_id()));
    setenv("PUDDLE_TEST_LONGER", "no", 1);
    cr_expect_null(process_variable("PUDDLE_TEST"));
    setenv("PUDDLE_TEST", "yes", 1);
    cr_expect_str_eq(process_variable("PUDDLE_TEST"), "yes");

    uint64_t before = process_resident_size();
    memset(pages_map(16 * MIB), 1, 16 * MIB);
    cr_expect_geq(process_resident_size(), before + 8 * MIB);
}

static Lock lock;
static size_t guarded_count;

static void *count_under_lock(void *number) {
    for (size_t step = 0; step < steps(100000); step++) {
        lock_acquire(&lock);
        size_t seen = guarded_count;
        if (step % 1000 == 0) {
            sched_yield();
        }
        guarded_count = seen + 1;
        lock_release(&lock);
    }
    return number;
}

Test(lock, excludes_and_wakes) {
    run_on_threads(count_under_lock);
    cr_assert_eq(guarded_count, TEST_THREADS * steps(100000));
    cr_assert(lock_try(&lock) && !lock_try(&lock));
}

Test(sandbox, calls_that_a_filter_refuses_are_never_made) {
    struct sock_filter no_execution[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    // Refuses getppid, in a roundabout way.
    struct sock_filter no_parent[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, 3),
        BPF_STMT(BPF_ST, 5),
        BPF_STMT(BPF_LDX | BPF_MEM, 5),
        BPF_STMT(BPF_LD | BPF_IMM, SYS_getppid + 3),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_LOG),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
    };
    char *page = map_small_pages(1);
    cr_assert_not(sandbox_is_active());
    sandbox_add_filter(&(struct sock_fprog){COUNT_OF(no_execution), no_execution});
    cr_expect_eq(process_parent_id(), getppid());
    sandbox_add_filter(&(struct sock_fprog){COUNT_OF(no_parent), no_parent});
    cr_expect_eq(SYSTEM_CALL(SYS_getppid), -EPERM);
    cr_expect(pages_protect(page, page_size(), PROT_READ));
    cr_expect_not(pages_protect(page, page_size(), PROT_READ | PROT_EXEC));

    sandbox_enter_strict();
    cr_expect(system_call_allowed(SYS_write) && !system_call_allowed(SYS_mmap));
}

static volatile sig_atomic_t caught;

static void note_signal(int number, siginfo_t *info, void *context) {
    caught = info->si_signo == number && context != NULL;
}

Test(signals, wait_while_blocked_and_return_from_their_handler) {
    cr_assert(signal_catch(SIGUSR1, note_signal, 0, 0));
    SignalSet before = signals_block_all();
    raise(SIGUSR1);
    cr_assert_not(caught);
    signals_restore(before);
    cr_assert(caught);
}

Test(spawn, a_filter_runs_unseen_by_the_program) {
    if (RUNNING_ON_VALGRIND) {
        cr_skip_test("Valgrind does not share memory between processes");
    }
    Arena arena = {0};
    size_t size;
    signal_catch(SIGCHLD, note_signal, 0, 0);
    SignalSet before = signals_block_all();
    const char *output =
        spawn_filter((const char *[]){"/usr/bin/tr", "a-z", "A-Z", NULL}, "text", 4, &arena, &size);
    cr_expect_null(spawn_filter((const char *[]){"/no/such", NULL}, "", 0, &arena, &size));
    signals_restore(before);
    cr_assert_str_eq(output, "TEXT");
    cr_assert(!caught && waitpid(-1, NULL, WNOHANG | __WALL) == -1);
}

static size_t ticks;
static bool is_done;

static void *tick_with_signals_blocked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    while (!LOAD_RELAXED(is_done)) {
        ATOMIC_ADD(ticks, 1);
        usleep(100);
    }
    return unused;
}

Test(world, threads_hold_still_until_resumed) {
    pthread_t threads[TEST_THREADS];
    for (size_t i = 0; i < TEST_THREADS; i++) {
        pthread_create(&threads[i], NULL, tick_with_signals_blocked, NULL);
    }
    for (int round = 0; round < 3; round++) {
        for (size_t seen = LOAD_RELAXED(ticks); LOAD_RELAXED(ticks) == seen;) {
            usleep(100);
        }
        Arena arena = {0};
        World world;
        world_stop(&world, getpid(), gettid(), NULL, &arena);
        size_t at_stop = LOAD_RELAXED(ticks);
        usleep(5000);
        size_t later = LOAD_RELAXED(ticks);
        size_t stopped = 0;
        for (size_t i = 0; i < world.count; i++) {
            stopped += world.threads[i].context != NULL;
        }
        world_resume(RESUME_ALL);
        // Criterion has threads of its own.
        cr_assert(stopped >= TEST_THREADS && world.missed == 0 && !world.is_uncounted);
        cr_assert_eq(later, at_stop);
    }
    STORE_RELAXED(is_done, true);
    for (size_t i = 0; i < TEST_THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}
