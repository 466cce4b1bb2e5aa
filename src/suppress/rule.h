// One parsed suppression rule, and whether it matches a stack.
#pragma once

#include "options/span.h"
#include "suppress/suppressions.h"

#define RULE_STEP_LIMIT 500 // as in Valgrind
#define RULE_LINE_LIMIT 8192

// Starts a line that Puddle reads and Valgrind takes for a comment.
#define RULE_PUDDLE_ONLY "#puddle "

// The errors of Memcheck:Free.
#define RULE_BAD_RELEASES                                                                          \
    (1U << ERROR_DOUBLE_FREE | 1U << ERROR_INVALID_FREE | 1U << ERROR_MISMATCHED_FREE)

typedef enum {
    STEP_FUNCTION,
    STEP_OBJECT,
    STEP_SOURCE,
    STEP_ADDRESS,
    STEP_ANY_FRAMES,
} StepKind;

// A line of a Valgrind rule.
typedef struct {
    StepKind kind;
    Span pattern;
    uint64_t number;  // STEP_SOURCE: the line, or 0 for any. STEP_ADDRESS: the offset
    bool is_optional; // it may be the frame that returns from a signal handler, which Puddle omits
    bool is_exact;    // no named frame may come before it unlisted: it is from a `#puddle` line
} Step;

struct Suppression {
    Span name;
    const char *file;
    size_t line;
    uint32_t leak_kinds;  // a bit for each LeakKind
    uint32_t error_kinds; // a bit for each ErrorKind
    uint64_t limit;       // on the blocks, or the errors, that it hides in one process
    Step *steps;          // Valgrind's syntax. NULL in LeakSanitizer's, which has `anywhere`
    size_t step_count;
    Step anywhere; // STEP_ADDRESS, or a pattern for any module, function or file
};

typedef enum {
    MATCH_NO,
    MATCH_UNKNOWN, // it depends on frames beyond those that were kept
    MATCH_YES,
} Match;

// Whether a rule in Valgrind's syntax matches the start of the site's stack.
Match rule_match_stack(const Suppression *rule, const Snapshot *snapshot, const SnapshotSite *site,
                       bool allocator_is_optional);

// In a rule such as "fun:malloc, ..., fun:load", the step that has to be searched for along the
// whole stack. NULL if there is none.
const Step *rule_searched_step(const Suppression *rule);

// True if a rule in LeakSanitizer's syntax, or else the rule's searched step, matches this frame or
// this call of the allocator.
bool rule_matches_frame(const Suppression *rule, const Snapshot *snapshot,
                        const SnapshotFrame *frame);
bool rule_matches_call(const Suppression *rule, Call call);

// True if the pattern of a fun: line matches one of the symbol's names.
bool rule_function_matches(Span pattern, const Snapshot *snapshot, const SnapshotSymbol *symbol);

// True if frames of the site that rules could name were not kept.
bool rule_stack_is_cut(const Snapshot *snapshot, const SnapshotSite *site);

// The names that Valgrind gives to a call's own frame, usual one first, separated by spaces.
const char *rule_allocator_names(Call call);
