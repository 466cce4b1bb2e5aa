#include "cli/commands/fail_trials.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/basics/messages.h"
#include "cli/commands/fail_report.h"
#include "cli/commands/fail_run.h"
#include "cli/commands/run_start.h"
#include "cli/launch/supervisor.h"
#include "os/files.h"

#define PROGRESS_PERIOD (200 * MILLISECOND)

typedef struct {
    Keeper keeper; // its pid is 0 unless it is running
    int status;
    Contents answer; // ends with a NUL
    Arena arena;     // for that
} Job;

typedef struct {
    Job *jobs;
    size_t started;
    size_t ended;
    size_t first_unseen; // earlier jobs have ended, and have been dealt with
    int stop_signal;
    sigset_t awaited;
} Queue;

// A signal that is ignored, as under nohup, stays so.
static Queue open_queue(FailPlan *plan, size_t length) {
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    Queue queue = {.jobs = must(arena_take(plan->arena, length, sizeof(Job)))};
    sigemptyset(&queue.awaited);
    sigaddset(&queue.awaited, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&queue.awaited, fatal[i]);
        }
    }
    sigprocmask(SIG_BLOCK, &queue.awaited, &plan->inherited_mask);
    return queue;
}

static void close_queue(const FailPlan *plan) {
    progress_clear();
    sigprocmask(SIG_SETMASK, &plan->inherited_mask, NULL);
}

static void take_answer(Job *job) {
    job->answer.bytes = must(file_read_all(job->keeper.answer, &job->arena, &job->answer.size));
    close(job->keeper.answer);
    job->keeper.pid = 0;
}

// Waits a moment, and takes the answers of the keepers that have ended.
static void attend(Queue *queue) {
    int number =
        sigtimedwait(&queue->awaited, NULL, &(struct timespec){.tv_nsec = PROGRESS_PERIOD});
    bool is_told_to_stop = number > 0 && number != SIGCHLD;
    queue->stop_signal = is_told_to_stop ? number : queue->stop_signal;
    for (Job *job = queue->jobs + queue->first_unseen; job < queue->jobs + queue->started; job++) {
        if (job->keeper.pid != 0 && waitpid(job->keeper.pid, &job->status, WNOHANG) > 0) {
            take_answer(job);
            queue->ended++;
        } else if (job->keeper.pid != 0 && is_told_to_stop) {
            kill(job->keeper.pid, SIGTERM);
        }
    }
}

// False if the keeper failed, or was stopped.
static bool find_result(const Job *job, TrialResult *result) {
    unsigned number = (unsigned)WEXITSTATUS(job->status) - KEEPER_STATUS_BASE;
    bool is_known = WIFEXITED(job->status) && number < TRIAL_RESULTS;
    *result = is_known ? (TrialResult)number : TRIAL_NO_VERDICT;
    return is_known;
}

void trials_learn(FailPlan *plan) {
    Queue queue = open_queue(plan, 1);
    Job *job = &queue.jobs[queue.started++];
    job->keeper = keeper_start(plan, 0);
    while (queue.ended == 0) {
        progress_show("learning the program's sites", 0, 1);
        attend(&queue);
    }
    close_queue(plan);
    if (queue.stop_signal != 0) {
        supervisor_end_like(queue.stop_signal);
    }
    TrialResult result;
    if (!find_result(job, &result)) {
        fputs(job->answer.size != 0 ? job->answer.bytes : "puddle: the first run was lost\n",
              stderr);
        exit(WIFEXITED(job->status) ? WEXITSTATUS(job->status) : STATUS_RUN_FAILED);
    }
    if (result == TRIAL_HANG) {
        die("%s takes longer than --timeout even when no allocation fails",
            plan->request.program[0]);
    }
    Recording recording = {.arena = plan->arena};
    if (!recording_read_contents(&recording, "the first run", &job->answer)) {
        exit(STATUS_RUN_FAILED);
    }
    plan->baseline = recording.processes[0];
    plan->waits_for_everyone = result == TRIAL_HANDLED;
}

// A trial that was stopped has no result, and is not counted.
static void show_ended(Queue *queue, FailPlan *plan, size_t counts[TRIAL_RESULTS]) {
    while (queue->first_unseen < queue->started &&
           queue->jobs[queue->first_unseen].keeper.pid == 0) {
        uint32_t site = plan->sites[queue->first_unseen];
        Job *job = &queue->jobs[queue->first_unseen++];
        const char *report = job->answer.bytes;
        TrialResult result;
        if (!find_result(job, &result)) {
            if (queue->stop_signal != 0) {
                continue;
            }
            Buffer lost = {.arena = plan->arena};
            trial_report_lost(&lost, plan, site, job->answer.bytes);
            report = must(lost.bytes);
        }
        counts[result]++;
        if (result != TRIAL_HANDLED) {
            progress_clear();
            fputs(report, stdout);
            fflush(stdout);
        }
        arena_release(&job->arena);
    }
}

int trials_make(FailPlan *plan, size_t counts[TRIAL_RESULTS]) {
    Queue queue = open_queue(plan, plan->site_count);
    while (queue.ended < (queue.stop_signal != 0 ? queue.started : plan->site_count)) {
        while (queue.stop_signal == 0 && queue.started < plan->site_count &&
               queue.started - queue.ended < plan->jobs) {
            queue.jobs[queue.started].keeper = keeper_start(plan, plan->sites[queue.started]);
            queue.started++;
        }
        progress_show("failing sites", queue.ended, plan->site_count);
        attend(&queue);
        show_ended(&queue, plan, counts);
    }
    close_queue(plan);
    return queue.stop_signal;
}
