#include "suppress/suppressions.h"

#include <string.h>

#include "base/numbers.h"
#include "options/options.h"
#include "snapshot/error_sentence.h"
#include "snapshot/figures.h"
#include "snapshot/measure.h"
#include "snapshot/vocabulary_names.h"
#include "suppress/owned.h"
#include "suppress/rule.h"

// Applies one rule, or the filter, to all findings. Stacks share most of their frames, so the
// answer for each frame is remembered.
typedef struct {
    Snapshot *snapshot;
    const Suppression *rule; // NULL: the filter
    const char *only;
    uint8_t *frame_answers;
    uint32_t *leaking_sites;
    size_t leaking_count;
    bool *is_in_cycle; // by site
    bool has_hidden_owned;
    bool has_hidden_cut_stack;
    size_t earlier_tallies; // rows of `rules` that an earlier round or application made
    SnapshotRule tally;
} Pass;

enum { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

static bool filter_matches_path(const char *only, const char *path) {
    return path[0] != '\0' &&
           (options_list_matches(only, path) || options_list_matches(only, path_base_name(path)));
}

bool filter_matches_frame(const char *only, const Snapshot *snapshot, const SnapshotFrame *frame) {
    const char *path = snapshot_text(snapshot, snapshot->modules.rows[frame->module].path);
    bool matches = filter_matches_path(only, path);
    for (size_t i = 0; i < frame->symbol_count && !matches; i++) {
        const SnapshotSymbol *symbol = &snapshot->symbols.rows[frame->first_symbol + i];
        matches = options_list_matches(only, snapshot_text(snapshot, symbol->name)) ||
                  filter_matches_path(only, snapshot_text(snapshot, symbol->file));
    }
    return matches;
}

// Other rules are settled by a stack's first frames, and gain nothing from remembering.
static bool looks_at_every_frame(const Pass *pass) {
    return pass->rule == NULL || pass->rule->steps == NULL ||
           rule_searched_step(pass->rule) != NULL;
}

static bool frame_matches(Pass *pass, uint32_t index) {
    if (pass->frame_answers[index] == ANSWER_UNKNOWN) {
        const SnapshotFrame *frame = &pass->snapshot->frames.rows[index];
        bool matches = pass->rule != NULL ? rule_matches_frame(pass->rule, pass->snapshot, frame)
                                          : filter_matches_frame(pass->only, pass->snapshot, frame);
        pass->frame_answers[index] = matches ? ANSWER_YES : ANSWER_NO;
    }
    return pass->frame_answers[index] == ANSWER_YES;
}

static bool any_frame_of_matches(Pass *pass, const SnapshotSite *site) {
    for (size_t depth = 0; depth < site->frame_count; depth++) {
        if (frame_matches(pass, pass->snapshot->stacks.rows[site->first_frame + depth])) {
            return true;
        }
    }
    return site != pass->snapshot->sites.rows && pass->rule != NULL &&
           rule_matches_call(pass->rule, site->call);
}

static bool any_frame_matches(Pass *pass, uint32_t index) {
    return any_frame_of_matches(pass, &pass->snapshot->sites.rows[index]);
}

static Amount hideable_blocks(const SnapshotSite *site) {
    Amount amount = site_leaks(site, LEAK_LOST);
    amount_add(&amount, site_leaks(site, LEAK_INDIRECT));
    amount_add(&amount, site_leaks(site, LEAK_POSSIBLE));
    return amount;
}

// A site is hidden whole, so a rule has to cover the gravest kind that the site has. Any member of
// a cycle may be the one that another tool, or another run, calls lost.
static bool covers_kinds(const Pass *pass, const Suppression *rule, uint32_t index) {
    const SnapshotSite *site = &pass->snapshot->sites.rows[index];
    LeakKind gravest = LEAK_LOST;
    while (gravest < LEAK_POSSIBLE && site->leaks[gravest].blocks == 0) {
        gravest++;
    }
    uint32_t kinds = 1U << gravest | (pass->is_in_cycle[index] ? 1U << LEAK_LOST : 0);
    return (rule->leak_kinds & kinds) != 0;
}

static bool hides_site(Pass *pass, uint32_t index) {
    const Suppression *rule = pass->rule;
    const SnapshotSite *site = &pass->snapshot->sites.rows[index];
    if (hideable_blocks(site).blocks == 0) {
        return false;
    }
    if (rule == NULL) { // what has no stack may be anybody's, so the filter keeps it
        return site->frame_count != 0 && site->basis == BASIS_EXACT &&
               !any_frame_matches(pass, index);
    }
    // An estimate may include blocks of any stack with that caller, so only the caller is sure.
    SnapshotSite caller;
    if (site->basis == BASIS_ESTIMATE) {
        caller = *site;
        caller.basis = BASIS_CALLER;
        caller.frame_count = MIN(site->frame_count, 1);
        site = &caller;
    }
    return covers_kinds(pass, rule, index) &&
           pass->tally.blocks.blocks + hideable_blocks(site).blocks <= rule->limit &&
           (!looks_at_every_frame(pass) || any_frame_of_matches(pass, site)) &&
           (rule->steps == NULL ||
            rule_match_stack(rule, pass->snapshot, site, false) == MATCH_YES);
}

static bool any_stack_matches(Pass *pass, const SnapshotError *error) {
    return any_frame_matches(pass, error->found_at) || any_frame_matches(pass, error->freed_at) ||
           any_frame_matches(pass, error->allocated_at);
}

// Valgrind's rule for a bad access starts at the access, which a wall does not know. The calls that
// allocated the block and that found the damage are the nearest thing.
static Match match_error(const Suppression *rule, const Snapshot *snapshot,
                         const SnapshotError *error) {
    const SnapshotSite *main_site = error_main_site(snapshot, error);
    const SnapshotSite *found = &snapshot->sites.rows[error->found_at];
    bool is_access = error->kind <= ERROR_USE_AFTER_FREE;
    Match by_main = main_site != snapshot->sites.rows
                        ? rule_match_stack(rule, snapshot, main_site, is_access)
                        : MATCH_NO;
    Match by_found =
        error->found_at != 0 ? rule_match_stack(rule, snapshot, found, is_access) : MATCH_NO;
    return MAX(by_main, by_found);
}

static bool hides_error(Pass *pass, const SnapshotError *error) {
    const Suppression *rule = pass->rule;
    if (error->is_hidden) {
        return false;
    }
    if (rule == NULL) {
        return error_main_site(pass->snapshot, error)->frame_count != 0 &&
               !any_stack_matches(pass, error);
    }
    if ((rule->error_kinds >> error->kind & 1) == 0 ||
        pass->tally.errors + error->count > rule->limit) {
        return false;
    }
    return rule->steps == NULL ? any_stack_matches(pass, error)
                               : match_error(rule, pass->snapshot, error) == MATCH_YES;
}

static bool has_cut_stack(const Snapshot *snapshot, const SnapshotError *error) {
    const SnapshotSite *sites = snapshot->sites.rows;
    return rule_stack_is_cut(snapshot, &sites[error->allocated_at]) ||
           rule_stack_is_cut(snapshot, &sites[error->freed_at]) ||
           rule_stack_is_cut(snapshot, &sites[error->found_at]);
}

static void hide_leaks(Pass *pass) {
    uint64_t hidden_before = pass->tally.blocks.blocks;
    SnapshotProcess *process = &pass->snapshot->process;
    for (size_t i = 0; i < pass->leaking_count; i++) {
        uint32_t index = pass->leaking_sites[i];
        if (!hides_site(pass, index)) {
            continue;
        }
        SnapshotSite *site = &pass->snapshot->sites.rows[index];
        amount_add(&pass->tally.blocks, hideable_blocks(site));
        amount_add(&process->hidden, hideable_blocks(site));
        for (LeakKind kind = LEAK_LOST; kind <= LEAK_POSSIBLE; kind++) {
            amount_subtract(&process->leaks[kind], site->leaks[kind]);
        }
        site->is_hidden = true;
        pass->has_hidden_cut_stack |= rule_stack_is_cut(pass->snapshot, site);
    }
    // What the filter hides is only somebody else's, and may well own blocks that are the user's.
    if (pass->rule == NULL) {
        owned_forget_hidden(pass->snapshot);
    } else if (pass->tally.blocks.blocks != hidden_before) {
        Amount owned = owned_hide(pass->snapshot);
        amount_add(&pass->tally.blocks, owned);
        pass->has_hidden_owned |= owned.blocks != 0;
    }
}

static void hide_errors(Pass *pass) {
    SnapshotProcess *process = &pass->snapshot->process;
    for (size_t i = 0; i < pass->snapshot->errors.count; i++) {
        SnapshotError *error = &pass->snapshot->errors.rows[i];
        if (hides_error(pass, error)) {
            error->is_hidden = true;
            pass->has_hidden_cut_stack |= has_cut_stack(pass->snapshot, error);
            pass->tally.errors += error->count;
            process->hidden_errors += error->count;
            process->error_total -= MIN(error->count, process->error_total);
        }
    }
}

static SnapshotRule *earlier_tally(const Pass *pass, const char *name, const char *origin) {
    for (size_t i = 0; i < pass->earlier_tallies; i++) {
        SnapshotRule *row = &pass->snapshot->rules.rows[i];
        if (strcmp(snapshot_text(pass->snapshot, row->origin), origin) == 0 &&
            strcmp(snapshot_text(pass->snapshot, row->name), name) == 0) {
            return row;
        }
    }
    return NULL;
}

// `label` holds the name, a NUL and the origin. True if the tally is a new row.
static bool run_pass(Pass *pass, const Buffer *label) {
    if (label->is_cut) {
        return false;
    }
    Snapshot *snapshot = pass->snapshot;
    const char *name = label->bytes;
    const char *origin = name + strlen(name) + 1;
    SnapshotRule *row = earlier_tally(pass, name, origin);
    pass->tally = row != NULL ? *row : (SnapshotRule){0};
    if (looks_at_every_frame(pass)) {
        memset(pass->frame_answers, ANSWER_UNKNOWN, snapshot->frames.count);
    }
    hide_leaks(pass);
    hide_errors(pass);

    bool is_new = row == NULL && (pass->tally.blocks.blocks != 0 || pass->tally.errors != 0);
    if (is_new) {
        pass->tally.name = snapshot_save_text(snapshot, name);
        pass->tally.origin = snapshot_save_text(snapshot, origin);
        row = snapshot_add_rules(snapshot, 1);
    }
    if (row != NULL) {
        *row = pass->tally;
    }
    return is_new;
}

static void run_each_rule(Pass *pass, const Suppressions *set, Buffer *label) {
    const Snapshot *snapshot = pass->snapshot;
    pass->earlier_tallies = snapshot->rules.count;
    pass->has_hidden_owned = false;
    for (size_t i = 0; i < snapshot->ownerships.count; i++) {
        const SnapshotOwnership *row = &snapshot->ownerships.rows[i];
        pass->is_in_cycle[row->site] |= row->is_in_cycle != 0;
    }
    for (size_t i = 0; i < set->count; i++) {
        pass->rule = &set->rules[i];
        label->size = 0;
        buffer_format(label, "%.*s%c%s:%zu", SPAN_ARGUMENTS(pass->rule->name), '\0',
                      pass->rule->file, pass->rule->line);
        run_pass(pass, label);
    }
}

// Once owned blocks are hidden, what is left of a site may fit a rule's kinds or its limit.
static void run_rules(Pass *pass, const Suppressions *set, Buffer *label) {
    do {
        run_each_rule(pass, set, label);
    } while (pass->has_hidden_owned);
}

// A mistyped filter hides everything, which must not pass for a clean run.
static void note_if_filter_matches_nothing(Pass *pass) {
    for (uint32_t frame = 1; frame < pass->snapshot->frames.count; frame++) {
        if (frame_matches(pass, frame)) {
            return;
        }
    }
    snapshot_note(pass->snapshot,
                  "No frame matches only=%s, so it hid every finding. A pattern must match a whole "
                  "name, as libfoo.so* does.",
                  pass->only);
}

static void run_filter(Pass *pass, Buffer *label) {
    pass->rule = NULL;
    pass->has_hidden_cut_stack = false;
    label->size = 0;
    buffer_format(label, "only=%s%coption", pass->only, '\0');
    if (run_pass(pass, label)) {
        note_if_filter_matches_nothing(pass);
    }
    if (pass->has_hidden_cut_stack) {
        snapshot_note(pass->snapshot,
                      "only=%s hid findings whose stacks were cut, and it may match a frame beyond "
                      "the cut. Raise depth to be sure.",
                      pass->only);
    }
}

// True if a finding that is still shown has a cut stack, and the rule could match the rest of it.
static bool may_match_beyond_cut(const Pass *pass, const Suppression *rule) {
    const Snapshot *snapshot = pass->snapshot;
    for (size_t i = 0; i < pass->leaking_count; i++) {
        const SnapshotSite *site = &snapshot->sites.rows[pass->leaking_sites[i]];
        if (site->is_cut && covers_kinds(pass, rule, pass->leaking_sites[i]) &&
            site_leaks(site, LEAK_LOST).blocks + site_leaks(site, LEAK_INDIRECT).blocks != 0 &&
            (rule->steps == NULL
                 ? rule_stack_is_cut(snapshot, site)
                 : rule_match_stack(rule, snapshot, site, false) == MATCH_UNKNOWN)) {
            return true;
        }
    }
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        const SnapshotError *error = &snapshot->errors.rows[i];
        if (!error->is_hidden && (rule->error_kinds >> error->kind & 1) != 0 &&
            (rule->steps == NULL ? has_cut_stack(snapshot, error)
                                 : match_error(rule, snapshot, error) == MATCH_UNKNOWN)) {
            return true;
        }
    }
    return false;
}

static void note_rules_beyond_cut(const Pass *pass, const Suppressions *set) {
    const Suppression *first = NULL;
    size_t count = 0;
    for (size_t i = set->count; i-- > 0;) {
        if (may_match_beyond_cut(pass, &set->rules[i])) {
            first = &set->rules[i];
            count++;
        }
    }
    if (first != NULL) {
        snapshot_note(pass->snapshot,
                      "Some findings' stacks were cut, and %s may match a frame beyond the cut, "
                      "such as %.*s (%s:%zu). Raise depth to find out.",
                      figure_counted(count, "rule").text, SPAN_ARGUMENTS(first->name), first->file,
                      first->line);
    }
}

// False if memory ran out.
static bool start_pass(Pass *pass, Snapshot *snapshot, const char *only) {
    *pass = (Pass){
        .snapshot = snapshot,
        .only = only,
        .frame_answers = arena_take(snapshot->arena, snapshot->frames.count, 1),
        .leaking_sites = arena_take(snapshot->arena, snapshot->sites.count, sizeof(uint32_t)),
        .is_in_cycle = arena_take(snapshot->arena, snapshot->sites.count, sizeof(bool)),
    };
    if (pass->frame_answers == NULL || pass->leaking_sites == NULL || pass->is_in_cycle == NULL) {
        return false;
    }
    for (uint32_t i = 1; snapshot->process.scan != SCAN_NONE && i < snapshot->sites.count; i++) {
        if (hideable_blocks(&snapshot->sites.rows[i]).blocks != 0) {
            pass->leaking_sites[pass->leaking_count++] = i;
        }
    }
    return true;
}

void suppressions_try(const Suppressions *set, Snapshot *snapshot) {
    Pass pass;
    if (set->count != 0 && start_pass(&pass, snapshot, NULL)) {
        run_rules(&pass, set, &(Buffer){.arena = snapshot->arena});
    }
}

void suppressions_apply(const Suppressions *set, Snapshot *snapshot) {
    bool has_filter = set->only != NULL && set->only[0] != '\0';
    Pass pass;
    if ((set->count == 0 && !has_filter) || !start_pass(&pass, snapshot, set->only)) {
        return;
    }
    Buffer label = {.arena = snapshot->arena};
    run_rules(&pass, set, &label);
    if (has_filter) {
        run_filter(&pass, &label);
    }
    note_rules_beyond_cut(&pass, set);
}
