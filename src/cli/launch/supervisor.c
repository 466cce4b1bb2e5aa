// The program stays in this process's group, so the terminal and job control reach it directly. A
// signal sent to the whole group must then not be relayed, or the program would get it twice, and
// many take a second SIGINT to mean "quit now". The kernel does not say how a signal was addressed.
// So a second child, the witness, sits in the group: what it received too was sent to the group.
#include "cli/launch/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/basics/files.h"
#include "cli/basics/messages.h"

#define STATUS_SIGNAL_BASE 128

static sigset_t only_signal(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static pid_t fork_or_die(void) {
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0) {
        die("cannot start a process: %m");
    }
    // SIGKILL cannot be relayed, so the kernel is asked to kill the child when this process dies.
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) {
        _exit(EXIT_FAILURE);
    }
    return child;
}

[[noreturn]] static void serve_as_witness(int line) {
    prctl(PR_SET_NAME, "signal-witness");
    stream_give_up(STDIN_FILENO);
    stream_give_up(STDOUT_FILENO);
    for (int number; recv(line, &number, sizeof number, 0) == sizeof number;) {
        sigset_t asked = only_signal(number);
        bool saw_it = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;
        send(line, &saw_it, sizeof saw_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

static void start_witness(Supervisor *supervisor) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        die("cannot make a socket pair: %m");
    }
    supervisor->witness_line = descriptor_clear_of_streams(ends[0]);
    int other_end = descriptor_clear_of_streams(ends[1]);
    supervisor->witness = fork_or_die();
    if (supervisor->witness == 0) {
        close(supervisor->witness_line);
        serve_as_witness(other_end);
    }
    close(other_end);
}

// The kernel signals a group's newest members first, so the witness has its copy by now.
static bool witness_saw(const Supervisor *supervisor, int number) {
    siginfo_t change = {0};
    if (waitid(P_PID, (id_t)supervisor->witness, &change, WSTOPPED | WNOHANG) == 0 &&
        change.si_pid != 0) {
        kill(supervisor->witness, SIGCONT);
    }
    bool saw_it = false;
    if (send(supervisor->witness_line, &number, sizeof number, MSG_NOSIGNAL) > 0) {
        recv(supervisor->witness_line, &saw_it, sizeof saw_it, 0);
    }
    return saw_it;
}

static Supervisor start(char *const *argv, bool is_apart) {
    sigset_t all;
    sigset_t inherited_mask;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited_mask);
    sighandler_t inherited_action = signal(SIGCHLD, SIG_DFL);
    Supervisor supervisor = {0};
    if (!is_apart) {
        start_witness(&supervisor);
    }
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0) {
        die("cannot make a pipe: %m");
    }
    supervisor.program = fork_or_die();
    if (supervisor.program == 0) {
        if (is_apart) {
            setsid();
        }
        signal(SIGCHLD, inherited_action);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        execvp(argv[0], argv);
        _exit(write(failure[1], &errno, sizeof errno) > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(failure[1]);
    if (read(failure[0], &supervisor.start_error, sizeof supervisor.start_error) <= 0) {
        supervisor.start_error = 0;
    }
    close(failure[0]);
    stream_give_up(STDIN_FILENO);
    stream_give_up(STDOUT_FILENO);
    return supervisor;
}

Supervisor supervisor_start(char *const *argv) {
    return start(argv, false);
}

Supervisor supervisor_start_apart(char *const *argv) {
    return start(argv, true);
}

// Takes a signal's default action, whatever this process inherited.
static void suffer(int number) {
    sigset_t set = only_signal(number);
    signal(number, SIG_DFL);
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static bool is_foreground_job(void) {
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal < 0) {
        return false;
    }
    bool is_foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return is_foreground;
}

static bool is_stop_pending(void) {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTSTP) || sigismember(&pending, SIGTTIN) ||
           sigismember(&pending, SIGTTOU);
}

static bool is_still_stopped(const Supervisor *supervisor) {
    siginfo_t change = {0};
    waitid(P_PID, (id_t)supervisor->program, &change, WCONTINUED | WNOHANG | WNOWAIT);
    return supervisor->is_stopped && change.si_pid == 0;
}

static void relay(Supervisor *supervisor, const siginfo_t *signal) {
    int number = signal->si_signo;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT) {
        supervisor->was_told_to_stop = number != SIGCONT;
    }
    bool has_it = witness_saw(supervisor, number) && getpgid(supervisor->program) == getpgrp();
    if (number == SIGCONT) { // a needless or late one would undo the next stop
        has_it = (has_it && !is_still_stopped(supervisor)) || is_stop_pending();
    }
    if (has_it) {
        return;
    }
    if (signal->si_code <= SI_USER && signal->si_pid == supervisor->program) {
        kill(getppid(), number); // meant for the program's parent, as an X server's "ready" is
    } else if (signal->si_code == SI_QUEUE) {
        sigqueue(supervisor->program, number, signal->si_value);
    } else {
        kill(supervisor->program, number);
    }
}

// True once the program has ended. A stop is copied only where a shell will undo it: whoever stops
// the program by its own pid will continue it alone, and would leave this process stopped.
static bool follow_program(Supervisor *supervisor, int *status) {
    while (waitpid(supervisor->program, status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
        if (WIFEXITED(*status) || WIFSIGNALED(*status)) {
            return true;
        }
        supervisor->is_stopped = WIFSTOPPED(*status);
        if (supervisor->is_stopped && (supervisor->was_told_to_stop || is_stop_pending() ||
                                       (WSTOPSIG(*status) != SIGSTOP && is_foreground_job()))) {
            suffer(WSTOPSIG(*status));
        }
    }
    return false;
}

int supervisor_wait(Supervisor *supervisor) {
    sigset_t all;
    sigfillset(&all);
    int status;
    for (;;) {
        siginfo_t signal;
        int number = sigwaitinfo(&all, &signal);
        bool is_about_child = number == SIGCHLD && signal.si_code > 0;
        if (number > 0 && !is_about_child && signal.si_pid != getpid()) {
            relay(supervisor, &signal);
        }
        if (follow_program(supervisor, &status)) {
            break;
        }
    }
    close(supervisor->witness_line);
    kill(supervisor->witness, SIGKILL);
    waitpid(supervisor->witness, NULL, 0);

    // What is pending was meant for the program. From here on a signal may cut the report short.
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0) {
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    return status;
}

void supervisor_end_like(int status) {
    if (WIFEXITED(status)) {
        exit(WEXITSTATUS(status));
    }
    prctl(PR_SET_DUMPABLE, 0); // a core of this process would replace the program's
    suffer(WTERMSIG(status));
    exit(STATUS_SIGNAL_BASE + WTERMSIG(status));
}
