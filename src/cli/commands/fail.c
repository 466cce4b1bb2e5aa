// `puddle fail`: makes the first allocation of each of a program's sites fail, in a run of its own.
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/commands/fail_report.h"
#include "cli/commands/fail_trials.h"
#include "cli/commands/flags.h"
#include "cli/commands/run_start.h"
#include "cli/launch/supervisor.h"
#include "options/values.h"
#include "os/clock.h"
#include "snapshot/figures.h"
#include "snapshot/headline.h"

enum { STATUS_MISHANDLED = 1, STATUS_INCOMPLETE = 2 };
enum { KEY_FROM = FIRST_LONG_KEY, KEY_TIMEOUT };

#define JOB_LIMIT 512

// A trial's usual time limit is so many times what the first run took, and a margin besides.
#define TIME_FACTOR 10
#define TIME_MARGIN (10 * SECOND)

// The options that the command sets itself, or that would only change files which it removes.
#define OWN_OPTIONS                                                                                \
    "mode+log+output+keep_sites+stack_sample+exitcode+budget+names+fail+heap_limit+snapshot_*"

static error_t parse_flag(int key, char *value, struct argp_state *state) {
    FailPlan *plan = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &plan->request;
        return 0;
    case 'j':
        if (!value_parse_count(span_of(value), &plan->jobs) || plan->jobs == 0 ||
            plan->jobs > JOB_LIMIT) {
            argp_error(state, "'%s' is not a number of jobs from 1 to %d", value, JOB_LIMIT);
        }
        return 0;
    case KEY_FROM:
        plan->from = value;
        return 0;
    case KEY_TIMEOUT:
        plan->time_limit = flag_interval(state, value);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp *fail_parser(void) {
    static const struct argp_option flags[] = {
        {"from", KEY_FROM, "PATTERNS",
         .doc = "try only the sites whose call is made by such a module, function or file, "
                "directly or through libc or a wrapper; join with +"},
        {"jobs", 'j', "N", .doc = "runs to make at a time (default: one for each processor)"},
        {"timeout", KEY_TIMEOUT, "TIME",
         .doc = "a run that takes longer has hung (default: 10s and ten times the first run)"},
        {}};
    static struct argp options;
    static const struct argp_child children[] = {{.argp = &options}, {}};
    static const struct argp parser = {
        flags, parse_flag, "[--] PROGRAM [ARGUMENT...]",
        "Run a program once to learn its sites, and then once for each site with that site's first "
        "allocation failing. Report each failure that led to a crash, a hang, a heap error or a "
        "new leak, and exit with 1 if there was one. --only narrows the sites too.",
        .children = children};
    options = run_flags_without(OWN_OPTIONS);
    return &parser;
}

static void drop_own_options(FailPlan *plan) {
    Options *options = &plan->request.options;
    const char *before = run_describe_options(plan->arena, options);
    const OptionInfo *option;
    for (size_t i = 0; (option = options_info(i)) != NULL; i++) {
        if (options_list_matches(OWN_OPTIONS, option->key)) {
            options_set(options, option->key, option->default_value, die_of_complaint, NULL);
        }
    }
    const char *after = run_describe_options(plan->arena, options);
    if (strcmp(before, after) != 0) {
        say("of PUDDLE_OPTIONS, %s%s applies to this command",
            after[0] != '\0' ? "only " : "nothing", after);
    }
}

static void check_baseline(const FailPlan *plan) {
    const SnapshotProcess *process = &plan->baseline->process;
    const char *program = plan->request.program[0];
    if (process->unmeasured_reason != 0) {
        die("%s cannot be measured: %s", program,
            snapshot_text(plan->baseline, process->unmeasured_reason));
    }
    if (process->ending == ENDING_EXIT && process->status == 0) {
        return;
    }
    Buffer ending = {.arena = plan->arena};
    text_ending(&ending, plan->baseline);
    if (process->ending != ENDING_EXIT && signal_is_crash(process->status)) {
        die("%s is %s even when no allocation fails; `puddle run` shows where", program,
            ending.bytes);
    }
    say("with no allocation failing, %s: %s", program, ending.bytes);
}

static bool passes_filters(const FailPlan *plan, const SnapshotSite *site) {
    const char *only = plan->request.options.only;
    bool is_kept = only[0] == '\0';
    for (size_t depth = 0; depth < site->frame_count && !is_kept; depth++) {
        is_kept =
            filter_matches_frame(only, plan->baseline, snapshot_frame(plan->baseline, site, depth));
    }
    const SnapshotFrame *caller = headline_find(plan->baseline, site).frame;
    return is_kept &&
           (plan->from == NULL ||
            (caller != NULL && filter_matches_frame(plan->from, plan->baseline, caller)));
}

// The items of a program's own pools count as allocations too, but Puddle cannot make those fail.
static bool can_fail(const SnapshotSite *site) {
    return site->allocations != 0 && site->call <= CALL_RESERVE;
}

// Returns how many sites allocate, whatever the filters say.
static size_t choose_sites(FailPlan *plan) {
    const Snapshot *baseline = plan->baseline;
    uint32_t *sites = must(arena_take(plan->arena, baseline->sites.count, sizeof *sites));
    size_t total = 0;
    for (uint32_t i = 1; i < baseline->sites.count; i++) {
        const SnapshotSite *site = &baseline->sites.rows[i];
        if (can_fail(site)) {
            total++;
            sites[plan->site_count] = i;
            plan->site_count += passes_filters(plan, site);
        }
    }
    plan->sites = sites;
    return total;
}

// Says what is about to be tried. Returns whether the first run may have had unseen sites.
static bool announce(const FailPlan *plan, size_t total) {
    Buffer missing = {.arena = plan->arena};
    bool has_gaps = text_list_missing_verdicts(&missing, plan->baseline) != 0;
    fputs(has_gaps ? must(missing.bytes) : "", stderr);
    if (plan->site_count == 0) {
        die(total == 0 ? "%s allocates nothing, so there is nothing to try"
                       : "no site of %s passes --from and --only",
            plan->request.program[0]);
    }
    say("%s allocates at %s; making %s, %zu at a time, of at most %s each",
        plan->request.program[0], figure_counted(total, "site").text,
        figure_counted(plan->site_count, "run").text, MIN((size_t)plan->jobs, plan->site_count),
        figure_time(plan->time_limit).text);
    return has_gaps;
}

// Prints the last lines, and returns the exit status.
static int sum_up(const FailPlan *plan, const size_t counts[TRIAL_RESULTS], bool has_gaps) {
    size_t mishandled = 0;
    for (TrialResult result = FIRST_MISHANDLED; result < TRIAL_RESULTS; result++) {
        mishandled += counts[result];
    }
    size_t unknown = plan->site_count - mishandled - counts[TRIAL_HANDLED];
    printf("Of %s, %zu handled a failure and %zu mishandled it.",
           figure_counted(plan->site_count, "site").text, counts[TRIAL_HANDLED], mishandled);
    if (unknown != 0) {
        printf(" Nothing is known of the other %zu.", unknown);
    }
    bool has_scan = plan->baseline->process.scan != SCAN_NONE;
    printf("%s\nsummary: sites=%zu", has_gaps ? " A process of the first run gave no verdict." : "",
           plan->site_count);
    for (TrialResult result = 0; result < TRIAL_RESULTS; result++) {
        if (result == TRIAL_LEAK && counts[result] == 0 && !has_scan) {
            printf(" %s=unmeasured", trial_result_name(result));
        } else {
            printf(" %s=%zu", trial_result_name(result), counts[result]);
        }
    }
    putchar('\n');
    if (fflush(stdout) != 0 || ferror(stdout)) {
        die("cannot write the report: %m");
    }
    bool is_incomplete =
        (unknown != 0 || has_gaps) && plan->request.options.unmeasured == UNMEASURED_FAIL;
    return mishandled != 0 ? STATUS_MISHANDLED : is_incomplete ? STATUS_INCOMPLETE : EXIT_SUCCESS;
}

static int fail_main(int argc, char **argv) {
    argp_err_exit_status = STATUS_RUN_FAILED;
    die_with_status(STATUS_RUN_FAILED);
    Arena arena = {};
    cpu_set_t processors;
    FailPlan plan = {.arena = &arena,
                     .request.namer = {.arena = &arena, .search.is_quick = true},
                     .jobs = sched_getaffinity(0, sizeof processors, &processors) == 0
                                 ? (uint64_t)CPU_COUNT(&processors)
                                 : 1,
                     .style.colour = colour_wanted(COLOUR_AUTO, stdout),
                     .input = same_input_find(&arena)};
    run_inherit_options(&plan.request.options);
    drop_own_options(&plan);
    argp_parse(fail_parser(), argc, argv, ARGP_IN_ORDER, NULL, &plan);

    uint64_t start = clock_monotonic();
    trials_learn(&plan);
    if (plan.time_limit == 0) {
        plan.time_limit = TIME_MARGIN + TIME_FACTOR * (clock_monotonic() - start) / SECOND * SECOND;
    }
    check_baseline(&plan);
    namer_name(&plan.request.namer, plan.baseline, NULL);
    bool has_gaps = announce(&plan, choose_sites(&plan));

    size_t counts[TRIAL_RESULTS] = {};
    int stop_signal = trials_make(&plan, counts);
    int status = sum_up(&plan, counts, has_gaps);
    if (stop_signal != 0) {
        supervisor_end_like(stop_signal);
    }
    return status;
}

const Command FAIL_COMMAND = {
    "fail", "fail each of a program's allocation sites in turn, and see how it copes", fail_parser,
    fail_main};
