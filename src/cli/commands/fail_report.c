#include "cli/commands/fail_report.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/basics/messages.h"
#include "cli/basics/row_index.h"
#include "cli/basics/shell_word.h"
#include "cli/commands/run_start.h"
#include "cli/views/naming.h"
#include "snapshot/error_sentence.h"
#include "snapshot/measure.h"
#include "snapshot/odd_call_sentence.h"
#include "snapshot/secrets.h"
#include "snapshot/vocabulary_names.h"
#include "text/page.h"

#define FINDING_LIMIT 3 // of each kind, for one trial
#define LINE_LIMIT 200

typedef struct {
    FailPlan *plan;
    const Trial *trial;
    Snapshot *whole;
    Buffer details; // what is found is written at once, and the heading is put before it
} Inquiry;

const char *trial_choice(const FailPlan *plan, uint32_t site) {
    return path_format(plan->arena, "site/%016" PRIx64 "+nth/1",
                       plan->baseline->sites.rows[site].id);
}

const char *trial_result_name(TrialResult result) {
    static const char *const names[TRIAL_RESULTS] = {
        "handled", "not_reached", "no_verdict", "leak", "heap_error", "crash", "hang"};
    return names[result];
}

static Page page_for(Buffer *out, const FailPlan *plan, const Snapshot *snapshot) {
    return (Page){.out = out, .snapshot = snapshot, .style = &plan->style};
}

// `verb` is NULL for a stack that needs no heading. Nothing is shown for site 0.
static void put_stack(Inquiry *inquiry, const char *verb, Snapshot *snapshot, uint32_t site) {
    if (site == 0) {
        return;
    }
    bool *wanted = wanted_frames_new(snapshot);
    wanted_frames_add_site(wanted, snapshot, site);
    namer_name(&inquiry->plan->request.namer, snapshot, wanted);
    Page page = page_for(&inquiry->details, inquiry->plan, snapshot);
    if (verb != NULL) {
        page_site(&page, verb, &snapshot->sites.rows[site], false);
    } else {
        page_stack(&page, &snapshot->sites.rows[site], false);
    }
}

// Starts a line about a process.
static Buffer *put_program(Inquiry *inquiry, const char *program) {
    buffer_append_text(&inquiry->details, "  ");
    buffer_append_escaped(&inquiry->details, program);
    return &inquiry->details;
}

static const char *program_of(const Snapshot *snapshot) {
    return snapshot_text(snapshot, snapshot->process.program);
}

static bool had_failure(const Snapshot *snapshot) {
    return odd_calls_count_failures(snapshot) != 0;
}

static size_t count_like(const Snapshot *snapshot, const Incident *wanted) {
    size_t count = 0;
    Incident incident;
    for (size_t i = 0; verdict_incident(snapshot, i, &incident); i++) {
        count += incident.kind == wanted->kind && incident.signal == wanted->signal &&
                 strcmp(incident.program, wanted->program) == 0;
    }
    return count;
}

// A test may have a child that crashes on purpose, or a helper that is static.
static bool is_new(const Inquiry *inquiry, const Incident *incident) {
    return count_like(inquiry->whole, incident) > count_like(inquiry->plan->baseline, incident);
}

// The processes that had the failure come first. The others have mostly been waiting for those.
static void put_hang(Inquiry *inquiry) {
    const Recording *recording = &inquiry->trial->recording;
    buffer_format(&inquiry->details, "  the run had not ended after %s\n",
                  figure_time(inquiry->plan->time_limit).text);
    size_t shown = 0;
    for (int round = 0; round < 2 && shown == 0; round++) {
        for (size_t i = 0; i < recording->count && shown < FINDING_LIMIT; i++) {
            Snapshot *snapshot = recording->processes[i];
            if (snapshot->process.crash_site != 0 && (round != 0 || had_failure(snapshot))) {
                buffer_append_text(put_program(inquiry, program_of(snapshot)), " was here:\n");
                put_stack(inquiry, NULL, snapshot, snapshot->process.crash_site);
                shown++;
            }
        }
    }
}

// put_crashes, put_errors, put_leaks and put_doubts each return whether they found anything.

static bool put_crashes(Inquiry *inquiry) {
    const Recording *recording = &inquiry->trial->recording;
    size_t count = 0;
    for (size_t i = 0; i < recording->count && count < FINDING_LIMIT; i++) {
        Snapshot *snapshot = recording->processes[i];
        Incident incident;
        if (verdict_incident(snapshot, 0, &incident) && incident.kind == INCIDENT_CRASH &&
            is_new(inquiry, &incident)) {
            buffer_append_text(put_program(inquiry, incident.program), " was ");
            text_ending(&inquiry->details, snapshot);
            buffer_append_text(&inquiry->details, incident.site != 0 ? ":\n" : "\n");
            put_stack(inquiry, NULL, snapshot, incident.site);
            count++;
        }
    }
    return count != 0;
}

static uint64_t count_errors_like(const Snapshot *snapshot, uint32_t kind, uint64_t site_id) {
    uint64_t count = 0;
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        const SnapshotError *error = &snapshot->errors.rows[i];
        if (error->kind == kind && error_main_site(snapshot, error)->id == site_id) {
            count += error->count;
        }
    }
    return count;
}

static bool put_errors(Inquiry *inquiry) {
    Snapshot *whole = inquiry->whole;
    size_t count = 0;
    for (size_t i = 0; i < whole->errors.count && count < FINDING_LIMIT; i++) {
        const SnapshotError *error = &whole->errors.rows[i];
        uint64_t id = error_main_site(whole, error)->id;
        if (error->is_hidden || count_errors_like(whole, error->kind, id) <=
                                    count_errors_like(inquiry->plan->baseline, error->kind, id)) {
            continue;
        }
        buffer_format(&inquiry->details, "  %s: ", error_kind_name(error->kind));
        error_sentence_append(&inquiry->details, whole, error);
        buffer_append_text(&inquiry->details, "\n");
        put_stack(inquiry, error->at_guard ? "made" : "found", whole, error->found_at);
        put_stack(inquiry, "freed", whole, error->freed_at);
        put_stack(inquiry, "allocated", whole, error->allocated_at);
        count++;
    }
    return count != 0;
}

static Amount lost_at(const Snapshot *snapshot, uint32_t site) {
    return measure_amount(&snapshot->sites.rows[site], MEASURE_LOST);
}

// A leak is new if its site has lost more blocks than in the baseline. Blocks that are lost
// directly come first, since the others mostly follow from those.
static bool put_leaks(Inquiry *inquiry) {
    const Snapshot *baseline = inquiry->plan->baseline;
    Snapshot *whole = inquiry->whole;
    RowIndex known = {.arena = inquiry->plan->arena};
    for (uint32_t site = 1; site < baseline->sites.count; site++) {
        if (lost_at(baseline, site).blocks != 0) {
            *row_index_at(&known, baseline->sites.rows[site].id) = site;
        }
    }
    size_t count = 0;
    for (int round = 0; round < 2; round++) {
        for (uint32_t site = 1; site < whole->sites.count; site++) {
            bool is_direct = site_leaks(&whole->sites.rows[site], LEAK_LOST).blocks != 0;
            Amount lost = lost_at(whole, site);
            Amount before = lost_at(baseline, *row_index_at(&known, whole->sites.rows[site].id));
            if (is_direct != (round == 0) || lost.blocks <= before.blocks ||
                count++ >= FINDING_LIMIT) {
                continue;
            }
            buffer_format(&inquiry->details, "  %s lost%s", figure_amount(lost).text,
                          is_direct ? "" : " indirectly");
            buffer_format(&inquiry->details, ", where the first run lost %s\n",
                          before.blocks != 0 ? figure_amount(before).text : "none");
            put_stack(inquiry, "allocated", whole, site);
        }
    }
    if (count > FINDING_LIMIT) {
        buffer_format(&inquiry->details, "  ... and new leaks at %s\n",
                      figure_counted(count - FINDING_LIMIT, "more site").text);
    }
    return count != 0;
}

// NULL if nothing that the failure may have done to this process went unseen.
static const char *why_in_doubt(const Inquiry *inquiry, const Snapshot *snapshot) {
    const SnapshotProcess *process = &snapshot->process;
    const SnapshotProcess *baseline = &inquiry->plan->baseline->process;
    Incident incident;
    if (verdict_incident(snapshot, 0, &incident) && incident.kind == INCIDENT_NO_VERDICT) {
        return had_failure(snapshot) || is_new(inquiry, &incident) ? incident.reason : NULL;
    }
    if (process->scan == SCAN_PARTIAL &&
        (had_failure(snapshot) || baseline->scan == SCAN_COMPLETE)) {
        return "its leak scan was partial";
    }
    // It is usual for a descendant to be ended by a signal, as in a pipeline.
    if (process->ending == ENDING_SIGNAL && !process->is_descendant &&
        (baseline->ending != ENDING_SIGNAL || baseline->status != process->status)) {
        Buffer reason = {.arena = inquiry->plan->arena};
        buffer_append_text(&reason, "it was ");
        text_ending(&reason, snapshot);
        return reason.bytes;
    }
    return NULL;
}

static bool put_doubts(Inquiry *inquiry) {
    const Recording *recording = &inquiry->trial->recording;
    size_t count = 0;
    if (!recording_is_whole(recording)) {
        buffer_append_text(&inquiry->details, "  the run's files could not all be read\n");
        count++;
    }
    for (size_t i = 0; i < recording->count && count < FINDING_LIMIT; i++) {
        const char *reason = why_in_doubt(inquiry, recording->processes[i]);
        if (reason != NULL) {
            Buffer *line = put_program(inquiry, program_of(recording->processes[i]));
            buffer_append_text(line, " gave no verdict: ");
            buffer_append_escaped(line, reason);
            buffer_append_text(line, "\n");
            count++;
        }
    }
    return count != 0;
}

// What is lost by a process that crashed or hung says nothing about its way out.
static TrialResult judge(Inquiry *inquiry) {
    bool has_hung = inquiry->trial->has_hung;
    if (!had_failure(inquiry->whole)) {
        bool is_in_doubt = put_doubts(inquiry);
        buffer_format(&inquiry->details, "  no allocation failed at this site%s\n",
                      has_hung ? " within the time limit" : "");
        return is_in_doubt || has_hung ? TRIAL_NO_VERDICT : TRIAL_NOT_REACHED;
    }
    if (has_hung) {
        put_hang(inquiry);
    }
    bool has_crashed = !has_hung && put_crashes(inquiry);
    bool has_errors = put_errors(inquiry);
    bool has_leaks = !has_hung && !has_crashed && put_leaks(inquiry);
    return has_hung              ? TRIAL_HANG
           : has_crashed         ? TRIAL_CRASH
           : has_errors          ? TRIAL_ERROR
           : has_leaks           ? TRIAL_LEAK
           : put_doubts(inquiry) ? TRIAL_NO_VERDICT
                                 : TRIAL_HANDLED;
}

static void put_last_line(Buffer *out, const char *words) {
    char *text = path_format(out->arena, "%s", words);
    for (size_t size = strlen(text); size != 0 && strchr(" \r\n", text[size - 1]) != NULL;) {
        text[--size] = '\0';
    }
    const char *line = strrchr(text, '\n');
    line = line != NULL ? line + 1 : text;
    if (line[0] != '\0') {
        buffer_append_text(out, "  last on standard error: ");
        buffer_append_shortened(out, line + strspn(line, " "), LINE_LIMIT);
        buffer_append_text(out, "\n");
    }
}

// Whether an argument is a secret may depend on the one before it.
static const char *masked_argument(Arena *arena, char *const *argument) {
    size_t capacity = 2 * (strlen(argument[-1]) + strlen(argument[0])) + sizeof " ***";
    char *text = must(arena_take(arena, capacity, 1));
    secrets_join_masked(text, capacity, (char *[]){argument[-1], NULL});
    size_t start = strlen(text) + 1;
    secrets_join_masked(text, capacity, (char *[]){argument[-1], argument[0], NULL});
    return text + MIN(start, strlen(text));
}

static void put_repeat(Buffer *out, const FailPlan *plan, uint32_t site) {
    const char *options = run_describe_options(out->arena, &plan->request.options);
    buffer_append_text(out, "  repeat: ");
    if (options[0] != '\0') {
        buffer_append_text(out, "PUDDLE_OPTIONS=");
        shell_word_append(out, options);
        buffer_append_text(out, " ");
    }
    shell_word_append(out, program_invocation_name);
    buffer_format(out, " run --fail %s --", trial_choice(plan, site));
    bool has_masked = false;
    for (char **argument = plan->request.program; *argument != NULL; argument++) {
        bool may_show = plan->request.options.show_data || argument == plan->request.program;
        const char *word = may_show ? *argument : masked_argument(out->arena, argument);
        has_masked |= strcmp(word, *argument) != 0;
        buffer_append_text(out, " ");
        shell_word_append(out, word);
    }
    if (plan->input.path != NULL) {
        buffer_append_text(out, " <");
        shell_word_append(out, plan->input.path);
    }
    buffer_append_text(out, has_masked ? " # fill in each ***, or give --show-data\n" : "\n");
}

static void put_entry(Buffer *out, const FailPlan *plan, const Trial *trial, TrialResult result,
                      const Buffer *details) {
    Page page = page_for(out, plan, plan->baseline);
    const SnapshotSite *site = &plan->baseline->sites.rows[trial->site];
    page_ink(&page, result >= FIRST_MISHANDLED ? INK_BAD : INK_DOUBTFUL);
    buffer_format(out, "%s:", trial_result_name(result));
    page_ink(&page, INK_PLAIN);
    page_put(&page, " ");
    page_headline(&page, site);
    page_put(&page, "\n");
    if (result != TRIAL_NOT_REACHED) {
        page_site(&page, "the failed block was asked for", site, false);
    }
    buffer_append(out, details->bytes, details->size);
    put_last_line(out, trial->last_words);
    put_repeat(out, plan, trial->site);
    page_put(&page, "\n");
}

TrialResult trial_report(Buffer *out, FailPlan *plan, const Trial *trial) {
    Inquiry inquiry = {plan, trial, recording_merge(&trial->recording), {.arena = out->arena}};
    TrialResult result = judge(&inquiry);
    if (result != TRIAL_HANDLED) {
        put_entry(out, plan, trial, result, &inquiry.details);
    }
    return result;
}

void trial_report_lost(Buffer *out, FailPlan *plan, uint32_t site, const char *last_words) {
    Buffer details = {.arena = out->arena};
    buffer_append_text(&details, "  the run could not be made or judged\n");
    put_entry(out, plan, &(Trial){.site = site, .last_words = last_words}, TRIAL_NO_VERDICT,
              &details);
}
