#include "process/stand_in.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "options/active.h"
#include "os/process.h"
#include "os/signals.h"
#include "os/system_call.h"
#include "reporting/gate.h"
#include "reporting/heap_pause.h"

#define STATUS_SIGNAL_BASE 128

// A terminal's signals reach the child by themselves. Those that stop a job stop this process too.
static int relay_signals_until_end(int child) {
    SignalSet taken = ~(signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU));
    for (SignalSet rest = ~taken | signal_bit(SIGCHLD); rest != 0; rest &= rest - 1) {
        signal_set_action(__builtin_ctzll(rest) + 1, &(SignalAction){.plain_handler = SIG_DFL});
    }
    signals_block_only(taken);
    int status = 0;
    while (SYSTEM_CALL(SYS_wait4, child, &status, WNOHANG, NULL) == 0) {
        siginfo_t info = {};
        long number = SYSTEM_CALL(SYS_rt_sigtimedwait, &taken, &info, NULL, sizeof taken);
        if (number > 0 && info.si_code <= SI_USER && info.si_pid != child) {
            SYSTEM_CALL(SYS_kill, child, number);
        }
    }
    return status;
}

static void outlive(const Reporter *reporter, void *child) {
    HeapPause for_good; // the exec would have ended the other threads
    heap_pause_begin(&for_good, reporter);
    // Whoever is at the other end of a pipe must notice when the program closes it.
    SYSTEM_CALL(SYS_close_range, STDIN_FILENO, STDOUT_FILENO, 0);
    SYSTEM_CALL(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    int status = relay_signals_until_end(*(int *)child);
    if (gate_conclude(NULL, true, reporter->arena, status == 0)) {
        SYSTEM_CALL(SYS_exit_group, active_options.exitcode);
    }
    if (WIFSIGNALED(status)) {
        SYSTEM_CALL(SYS_prctl, PR_SET_DUMPABLE, 0); // its core would replace the program's
        signal_set_action(WTERMSIG(status), &(SignalAction){.plain_handler = SIG_DFL});
        signals_block_only(~signal_bit(WTERMSIG(status)));
        SYSTEM_CALL(SYS_kill, process_id(), WTERMSIG(status));
    }
    SYSTEM_CALL(SYS_exit_group,
                WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL_BASE + WTERMSIG(status));
}

int stand_in_for(const Launch *launch, int (*exec)(const Launch *launch)) {
    volatile int error = 0;
    // NOLINTBEGIN(*fork*, bugprone-unsafe-functions, cert-msc24-c, cert-msc33-c)
    int child = vfork();
    if (child == 0) {
        SYSTEM_CALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL); // which cannot be relayed
        exec(launch);
        error = errno;
        SYSTEM_CALL(SYS_exit, 1);
    }
    // NOLINTEND(*fork*, bugprone-unsafe-functions, cert-msc24-c, cert-msc33-c)
    if (child < 0) {
        return exec(launch);
    }
    if (error == 0) {
        reporter_run(outlive, &child);
    }
    SYSTEM_CALL(SYS_wait4, child, NULL, 0, NULL);
    errno = error;
    return -1;
}
