#include "cli/commands/fail_run.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/basics/messages.h"
#include "cli/commands/fail_report.h"
#include "cli/commands/run_conclusion.h"
#include "cli/launch/descendants.h"
#include "cli/records/run_folder.h"
#include "os/clock.h"
#include "os/files.h"
#include "snapshot/saved_form.h"

// For processes that outlive the program's first.
#define STRAGGLERS_TIME (2 * SECOND)

// For a hung process to report where it was.
#define REPORTING_TIME (5 * SECOND)

#define LAST_WORDS_LIMIT 1024
#define NEVER UINT64_MAX

typedef struct {
    Run run;
    pid_t own_pid;
    int answer;
    bool has_answered;
    int signals;
    int errors; // the pipe that is the program's standard error, and the keeper's
    char last_words[LAST_WORDS_LIMIT + 1];
    bool has_program_ended;
} Keeping;

static volatile sig_atomic_t is_told_to_stop;

static void note_stop(int) {
    is_told_to_stop = true;
}

// Returns false if there was nothing to read.
static bool read_errors(Keeping *keeping) {
    char text[LAST_WORDS_LIMIT + PIPE_BUF + 1];
    char *end = stpcpy(text, keeping->last_words);
    ssize_t size = read(keeping->errors, end, PIPE_BUF);
    if (size <= 0) {
        return false;
    }
    end[size] = '\0';
    size_t length = strlen(text);
    size_t kept = MIN(length, LAST_WORDS_LIMIT);
    memcpy(keeping->last_words, text + length - kept, kept + 1);
    return true;
}

// The rest of what a pipe holds. A process that is still running may never stop writing.
static void read_last_errors(Keeping *keeping) {
    int reads = fcntl(keeping->errors, F_GETPIPE_SZ) / PIPE_BUF;
    while (reads-- > 0 && read_errors(keeping)) {
    }
}

// Every way out of the keeper passes here, also that of `die`. The collector inherits the call.
static void clean_up(int, void *context) {
    Keeping *keeping = context;
    if (getpid() != keeping->own_pid) {
        return;
    }
    if (!keeping->has_answered) {
        read_last_errors(keeping);
        file_write(keeping->answer, keeping->last_words, strlen(keeping->last_words));
    }
    if (keeping->run.archive.folder != NULL) {
        descendants_end(0);
        run_folder_remove(keeping->run.arena, keeping->run.archive.folder);
    }
}

// The keeper leaves the terminal's session, so that Ctrl-C reaches only the command.
static void isolate(Keeping *keeping, const FailPlan *plan, pid_t command) {
    setsid();
    signal(SIGTERM, note_stop);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != command) {
        _exit(STATUS_RUN_FAILED);
    }
    sigprocmask(SIG_SETMASK, &plan->inherited_mask, NULL);
    progress_disable();
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        die("cannot make a pipe: %m");
    }
    keeping->errors = descriptor_clear_of_streams(ends[0]);
    fcntl(keeping->errors, F_SETFL, O_NONBLOCK);
    int writing_end = descriptor_clear_of_streams(ends[1]);
    dup2(writing_end, STDERR_FILENO);
    close(writing_end);
    stream_give_up(STDOUT_FILENO);
    on_exit(clean_up, keeping);
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    descendants_adopt();
}

static void start_program(Keeping *keeping, const FailPlan *plan, uint32_t site) {
    Run *run = &keeping->run;
    *run =
        (Run){.arena = plan->arena,
              .request = {.program = plan->request.program,
                          .namer = {.arena = plan->arena, .search = plan->request.namer.search}}};
    Options *options = &run->request.options;
    options_set_defaults(options);
    options_parse(options, run_describe_options(plan->arena, &plan->request.options),
                  die_of_complaint, NULL);
    options->keep_sites = 0;
    options->names = NAMES_NEVER; // nobody reads the run's log
    if (site != 0) {
        options_set(options, "fail", trial_choice(plan, site), die_of_complaint, NULL);
    }
    same_input_connect(&plan->input, site == 0);
    run_start_apart(run);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    keeping->signals = signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK);
    if (keeping->signals < 0) {
        die("cannot wait for the program: %m");
    }
}

static void take_signals(Keeping *keeping) {
    for (struct signalfd_siginfo signal; read(keeping->signals, &signal, sizeof signal) > 0;) {
        is_told_to_stop |= signal.ssi_signo == SIGTERM;
    }
    if (is_told_to_stop) {
        exit(STATUS_RUN_FAILED);
    }
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == keeping->run.pid) {
            keeping->run.status = status;
            keeping->has_program_ended = true;
        }
    }
}

// Waits for the first process, or for all. False if the deadline came first.
static bool wait_until(Keeping *keeping, bool for_everyone, uint64_t deadline) {
    struct pollfd sources[] = {{keeping->signals, POLLIN, POLLIN}, {keeping->errors, POLLIN, 0}};
    for (;;) {
        if (sources[0].revents != 0) {
            take_signals(keeping);
            if (keeping->has_program_ended &&
                (!for_everyone || descendants_signal(0, keeping->run.collector.pid) == 0)) {
                return true;
            }
        }
        read_errors(keeping);
        uint64_t now = clock_monotonic();
        if (now >= deadline) {
            return false;
        }
        poll(sources, COUNT_OF(sources), (int)(MIN(deadline - now, SECOND) / MILLISECOND) + 1);
    }
}

// SIGABRT makes each process report its stack, and few programs catch it to carry on.
static void end_hung_run(Keeping *keeping) {
    pid_t collector = keeping->run.collector.pid;
    descendants_signal(SIGABRT, collector);
    descendants_signal(SIGCONT, collector);
    wait_until(keeping, true, clock_monotonic() + REPORTING_TIME);
    if (!keeping->has_program_ended) {
        keeping->run.status = SIGKILL;
    }
    descendants_end(collector);
}

[[noreturn]] static void keep(Keeping *keeping, FailPlan *plan, uint32_t site) {
    start_program(keeping, plan, site);
    uint64_t deadline = plan->time_limit != 0 ? clock_monotonic() + plan->time_limit : NEVER;
    bool has_hung = !wait_until(keeping, plan->waits_for_everyone, deadline);
    bool left_some = !has_hung && !wait_until(keeping, true, clock_monotonic() + STRAGGLERS_TIME);
    read_last_errors(keeping);
    Trial trial = {.site = site,
                   .has_hung = has_hung,
                   .last_words = path_format(plan->arena, "%s", keeping->last_words),
                   .recording.arena = plan->arena};
    if (has_hung) {
        end_hung_run(keeping);
    }
    run_gather(&keeping->run, &trial.recording);
    Buffer answer = {.arena = plan->arena};
    TrialResult result = has_hung ? TRIAL_HANG : left_some ? TRIAL_NO_VERDICT : TRIAL_HANDLED;
    if (site != 0) {
        result = trial_report(&answer, plan, &trial);
    } else {
        snapshot_encode(recording_merge(&trial.recording), &answer);
    }
    must_be_whole(plan->arena);
    if (file_write(keeping->answer, answer.bytes, answer.size) != 0) {
        die("cannot pass on what the run showed");
    }
    keeping->has_answered = true;
    exit(KEEPER_STATUS_BASE + (int)result);
}

Keeper keeper_start(FailPlan *plan, uint32_t site) {
    static Keeping keeping;
    pid_t command = getpid();
    keeping = (Keeping){.errors = -1, .answer = file_in_memory("answer")};
    fflush(stdout);
    pid_t pid = fork();
    if (pid < 0) {
        die("cannot start a process: %m");
    }
    if (pid == 0) {
        keeping.own_pid = getpid();
        isolate(&keeping, plan, command);
        keep(&keeping, plan, site);
    }
    return (Keeper){pid, keeping.answer};
}
