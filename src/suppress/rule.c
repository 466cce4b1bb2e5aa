#include "suppress/rule.h"

#include <string.h>

#include "base/numbers.h"
#include "options/pattern.h"
#include "snapshot/headline.h"
#include "snapshot/vocabulary_names.h"
#include "suppress/symbol_names.h"

#define NEW_NAMES(stem)                                                                            \
    stem "m " stem "mRKSt9nothrow_t " stem "mSt11align_val_t " stem "mSt11align_val_"              \
         "tRKSt9nothrow_t"
#define DELETE_NAMES(stem)                                                                         \
    stem "Pv " stem "Pvm " stem "PvRKSt9nothrow_t " stem "PvSt11align_val_t " stem                 \
         "PvmSt11align_val_t"

const char *rule_allocator_names(Call call) {
    switch (call) {
    case CALL_REALLOC:
        return "realloc reallocarray malloc"; // older Valgrinds show realloc(NULL, n) as malloc
    case CALL_POSIX_MEMALIGN:
        return "posix_memalign memalign";
    case CALL_ALIGNED_ALLOC:
        return "aligned_alloc memalign";
    case CALL_VALLOC:
        return "valloc memalign";
    case CALL_NEW:
        return NEW_NAMES("_Znw");
    case CALL_NEW_ARRAY:
        return NEW_NAMES("_Zna");
    case CALL_DELETE:
        return DELETE_NAMES("_Zdl");
    case CALL_DELETE_ARRAY:
        return DELETE_NAMES("_Zda");
    case CALL_API:
    case CALL_CLIENT_REQUEST:
    case CALL_FAULT:
        return "";
    default:
        return call_name(call);
    }
}

// One entry of a stack as Valgrind sees it: the allocator, an inlined call or a function.
typedef struct {
    const Snapshot *snapshot;
    Span allocator_names; // empty unless this is the allocator
    const SnapshotFrame *frame;
    const SnapshotSymbol *symbol; // may be NULL
    bool is_below_main;
} Entry;

static Span text_of(const Snapshot *snapshot, TextId text) {
    return span_of(snapshot_text(snapshot, text));
}

static const char *module_path(const Snapshot *snapshot, const SnapshotFrame *frame) {
    return snapshot_text(snapshot, snapshot->modules.rows[frame->module].path);
}

static bool matches_path(Span pattern, const char *path) {
    return pattern_matches(pattern, span_of(path)) ||
           pattern_matches(pattern, span_of(path_base_name(path)));
}

// Valgrind names a module by its path with every link followed.
static bool matches_module(Span pattern, const Snapshot *snapshot, const SnapshotFrame *frame) {
    TextId real_path = snapshot->modules.rows[frame->module].real_path;
    return matches_path(pattern, module_path(snapshot, frame)) ||
           (real_path != 0 && matches_path(pattern, snapshot_text(snapshot, real_path)));
}

// glibc's debug information has strdup as __strdup or __GI___strdup, and tools differ on which
// alias they show.
static Span without_alias_prefix(Span name) {
    if (span_take(&name, "__GI_") || span_take(&name, "__")) {
        span_take(&name, "__");
    }
    return name;
}

// Valgrind hides clone3 from glibc, which then starts its threads with clone.
static bool matches_name(Span pattern, Span name) {
    Span plain = without_alias_prefix(name);
    return name.size != 0 &&
           (pattern_matches(pattern, name) ||
            (plain.size != name.size && pattern_matches(pattern, plain)) ||
            (span_is(plain, "clone3") && pattern_matches(pattern, span_of("clone"))));
}

// A constructor or destructor has two names, with C1 and C2 or D1 and D2, and tools differ on which
// they show. `readable` tells those letters from the same ones in an identifier.
static bool is_twin_name(Span pattern, Span name, Span readable) {
    if (pattern.size != name.size || !span_take(&(Span){name.start, name.size}, "_Z")) {
        return false;
    }
    size_t at = 0;
    while (at < name.size && pattern.start[at] == name.start[at]) {
        at++;
    }
    return at >= 2 && at < name.size && strchr("CD", name.start[at - 1]) != NULL &&
           strchr("12", name.start[at]) != NULL && strchr("12", pattern.start[at]) != NULL &&
           memcmp(pattern.start + at + 1, name.start + at + 1, name.size - at - 1) == 0 &&
           memmem(readable.start, readable.size, name.start + at - 1, 2) == NULL;
}

// A function is the same whichever copy of it the compiler made for this build.
bool rule_function_matches(Span pattern, const Snapshot *snapshot, const SnapshotSymbol *symbol) {
    Span linkage_name =
        text_of(snapshot, symbol->linkage_name != 0 ? symbol->linkage_name : symbol->name);
    linkage_name = span_take_until(&linkage_name, '@');
    Span stem = symbol_stem(linkage_name);
    Span pattern_stem = symbol_stem(pattern);
    return matches_name(pattern, linkage_name) ||
           is_twin_name(pattern_stem, stem, text_of(snapshot, symbol->name)) ||
           ((stem.size != linkage_name.size || pattern_stem.size != pattern.size) &&
            matches_name(pattern_stem, stem)) ||
           (symbol->linkage_name != 0 && matches_name(pattern, text_of(snapshot, symbol->name))) ||
           matches_name(pattern, text_of(snapshot, symbol->source_name));
}

static bool step_matches_allocator(const Step *step, Span names) {
    if (step->kind == STEP_OBJECT) {
        return span_find(step->pattern, "vgpreload") != NULL ||
               matches_path(step->pattern, "/usr/libexec/valgrind/vgpreload_memcheck.so");
    }
    if (step->kind == STEP_SOURCE) {
        return matches_path(step->pattern, "vg_replace_malloc.c");
    }
    while (step->kind == STEP_FUNCTION && names.size != 0) {
        if (pattern_matches(step->pattern, span_take_until(&names, ' '))) {
            return true;
        }
    }
    return false;
}

static bool step_matches(const Step *step, const Entry *entry) {
    const Snapshot *snapshot = entry->snapshot;
    const SnapshotSymbol *symbol = entry->symbol;
    if (entry->frame == NULL) {
        return step_matches_allocator(step, entry->allocator_names);
    }
    if (step->kind == STEP_OBJECT || step->kind == STEP_ADDRESS) {
        return (step->kind == STEP_OBJECT || step->number == entry->frame->offset) &&
               matches_module(step->pattern, snapshot, entry->frame);
    }
    if (entry->is_below_main && span_is(step->pattern, "(below main)")) {
        return true;
    }
    if (symbol == NULL) {
        return pattern_matches(step->pattern, span_of("???"));
    }
    if (step->kind == STEP_SOURCE) {
        return (step->number == 0 || step->number == symbol->line) &&
               matches_path(step->pattern, snapshot_text(snapshot, symbol->file));
    }
    return rule_function_matches(step->pattern, snapshot, symbol);
}

// Every way of matching is followed at once, so "..." never makes the time exponential.
typedef struct {
    const Suppression *rule;
    size_t reach;                      // no state at or past this is set
    bool matched[RULE_STEP_LIMIT + 1]; // [n]: the entries so far can match the first n steps
} Matcher;

static void set_state(Matcher *matcher, size_t state) {
    const Suppression *rule = matcher->rule;
    matcher->matched[state] = true;
    while (state < rule->step_count &&
           (rule->steps[state].kind == STEP_ANY_FRAMES || rule->steps[state].is_optional)) {
        matcher->matched[++state] = true;
    }
    matcher->reach = MAX(matcher->reach, state + 1);
}

// Valgrind's rules know nothing of named frames, so a rule need not list those.
static void feed(Matcher *matcher, const Entry *entry, bool is_optional) {
    size_t state = matcher->reach;
    matcher->reach = 0;
    while (state-- > 0) {
        if (!matcher->matched[state]) {
            continue;
        }
        matcher->matched[state] = false;
        const Step *step = &matcher->rule->steps[state];
        bool stays = state == matcher->rule->step_count || step->kind == STEP_ANY_FRAMES;
        if (!stays && step_matches(step, entry)) {
            set_state(matcher, state + 1);
        }
        bool is_named = entry->frame != NULL && entry->frame->kind != FRAME_NATIVE;
        if (stays || (is_named ? !step->is_exact : is_optional)) {
            set_state(matcher, state);
        }
    }
}

// Some versions of Valgrind show the inner call as well: malloc, called by realloc.
static void feed_allocator(Matcher *matcher, Call call, bool is_optional) {
    Span names = span_of(rule_allocator_names(call));
    if (call == CALL_REALLOC || call == CALL_POSIX_MEMALIGN || call == CALL_VALLOC) {
        Span inner = span_of(call == CALL_REALLOC ? "malloc" : "memalign");
        feed(matcher, &(Entry){.allocator_names = inner}, true);
    }
    if (names.size != 0) {
        feed(matcher, &(Entry){.allocator_names = names}, is_optional);
    }
}

// libc's start-up frames go by their own names or by Valgrind's. In a stripped program Valgrind
// walks on past the last of them, and lists what it takes for frames as obj:*.
static void feed_below_main(Matcher *matcher, const Snapshot *snapshot, const SnapshotSite *site,
                            size_t depth) {
    for (; depth < site->frame_count; depth++) {
        Entry entry = {snapshot, .frame = snapshot_frame(snapshot, site, depth)};
        entry.is_below_main = true;
        for (size_t i = 0; i < MAX(entry.frame->symbol_count, 1); i++) {
            entry.symbol = headline_symbol(snapshot, entry.frame, i);
            feed(matcher, &entry, true);
        }
    }
    const Suppression *rule = matcher->rule;
    for (size_t state = 0; state < rule->step_count; state++) {
        if (matcher->matched[state] && rule->steps[state].kind == STEP_OBJECT &&
            span_is(rule->steps[state].pattern, "*")) {
            set_state(matcher, state + 1);
        }
    }
}

// A rule may list more frames than Puddle kept. It still matches if every kept frame had a step of
// its own.
static bool matches_all_that_was_kept(const Matcher *matcher) {
    const Suppression *rule = matcher->rule;
    for (size_t state = 0; state < rule->step_count; state++) {
        if (rule->steps[state].kind == STEP_ANY_FRAMES) {
            break;
        }
        if (matcher->matched[state]) {
            return true;
        }
    }
    return false;
}

bool rule_stack_is_cut(const Snapshot *snapshot, const SnapshotSite *site) {
    return site->is_cut && site->basis != BASIS_CALLER && site->frame_count != 0 &&
           headline_stack_depth(snapshot, site) == site->frame_count;
}

// A rule need not list inlined calls, nor the parts into which a compiler split a function.
static bool may_be_left_out(const Entry *entry, size_t inlined) {
    return inlined + 1 < entry->frame->symbol_count ||
           (entry->symbol != NULL &&
            symbol_is_part(text_of(entry->snapshot, entry->symbol->linkage_name)));
}

Match rule_match_stack(const Suppression *rule, const Snapshot *snapshot, const SnapshotSite *site,
                       bool allocator_is_optional) {
    Matcher matcher = {.rule = rule};
    set_state(&matcher, 0);
    feed_allocator(&matcher, site->call, allocator_is_optional);
    size_t depth_limit = matcher.reach != 0 ? headline_stack_depth(snapshot, site) : 0;
    for (size_t depth = 0; depth < depth_limit && matcher.reach != 0; depth++) {
        Entry entry = {snapshot, .frame = snapshot_frame(snapshot, site, depth)};
        size_t count = MAX(entry.frame->symbol_count, 1);
        for (size_t i = 0; i < count; i++) {
            entry.symbol = headline_symbol(snapshot, entry.frame, i);
            feed(&matcher, &entry, may_be_left_out(&entry, i));
        }
    }
    if (depth_limit < site->frame_count) {
        feed_below_main(&matcher, snapshot, site, depth_limit);
    }
    if (matcher.matched[rule->step_count]) {
        return MATCH_YES;
    }
    if (matcher.reach == 0 || !rule_stack_is_cut(snapshot, site)) {
        return MATCH_NO;
    }
    return matches_all_that_was_kept(&matcher) ? MATCH_YES : MATCH_UNKNOWN;
}

const Step *rule_searched_step(const Suppression *rule) {
    for (size_t i = 0; i < 2 && i + 1 < rule->step_count; i++) {
        if (rule->steps[i].kind == STEP_ANY_FRAMES) {
            return &rule->steps[i + 1];
        }
    }
    return NULL;
}

static bool occurs_in_entry(Span pattern, const Entry *entry) {
    const SnapshotSymbol *symbol = entry->symbol;
    return pattern_occurs(pattern, span_of(module_path(entry->snapshot, entry->frame))) ||
           (symbol != NULL && (pattern_occurs(pattern, text_of(entry->snapshot, symbol->name)) ||
                               pattern_occurs(pattern, text_of(entry->snapshot, symbol->file))));
}

bool rule_matches_frame(const Suppression *rule, const Snapshot *snapshot,
                        const SnapshotFrame *frame) {
    const Step *step = rule->steps != NULL ? rule_searched_step(rule) : &rule->anywhere;
    bool is_substring = rule->steps == NULL && step->kind != STEP_ADDRESS;
    for (size_t i = 0; i < MAX(frame->symbol_count, 1); i++) {
        Entry entry = {snapshot, .frame = frame, .symbol = headline_symbol(snapshot, frame, i),
                       .is_below_main = true}; // as any frame may be, in some stack
        if (is_substring ? occurs_in_entry(step->pattern, &entry) : step_matches(step, &entry)) {
            return true;
        }
    }
    return false;
}

bool rule_matches_call(const Suppression *rule, Call call) {
    if (rule->steps != NULL) {
        return step_matches_allocator(rule_searched_step(rule),
                                      span_of(rule_allocator_names(call)));
    }
    return rule->anywhere.kind != STEP_ADDRESS && call < CALL_API &&
           pattern_occurs(rule->anywhere.pattern, span_of(call_name(call)));
}
