#include "suppress/suppressions.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "options/values.h"
#include "snapshot/vocabulary_names.h"
#include "suppress/rule.h"

#define FILE_LIMIT (16 * MIB)
#define COMPLAINT_LIMIT 20
#define BIT(kind) (1U << (kind))
#define ALL_LEAKS (BIT(LEAK_KINDS) - 1)
#define ALL_ERRORS (BIT(ERROR_KINDS) - 1)
#define BAD_ACCESSES                                                                               \
    (BIT(ERROR_OVERFLOW) | BIT(ERROR_UNDERFLOW) | BIT(ERROR_WRITE_AFTER_FREE) |                    \
     BIT(ERROR_USE_AFTER_FREE))

// Files are often shared between tools, so what Puddle does not check is skipped without a word.
static const char OTHER_SANITIZER_KINDS[] =
    "race race_top mutex thread signal deadlock called_from_lib interceptor_name "
    "interceptor_via_fun interceptor_via_lib odr_violation alloc_dealloc_mismatch vptr_check";
static const char OTHER_MEMCHECK_KINDS[] =
    "Cond Param Overlap Jump CoreMem User Mempool FishyValue ReallocZero BadAlign BadSize "
    "UnsafeZeroSize Value0 Value1 Value2 Value4 Value8 Value16 Value32";

typedef struct {
    Suppressions *set;
    const char *origin;
    Span rest;
    Span line; // the current one, trimmed
    size_t number;
    bool is_puddle_only; // the current line is a comment to Valgrind
    bool is_unread;      // the current line is to be read again
    size_t complaints;
    void (*complain)(const char *message, void *context);
    void *context;
} Parser;

// Always false.
static bool refuse(Parser *parser, const char *cause) {
    if (++parser->complaints <= COMPLAINT_LIMIT) {
        char origin[256];
        char line[64];
        char message[512];
        span_show(span_of(parser->origin), origin, sizeof origin);
        span_show(parser->line, line, sizeof line);
        snprintf(message, sizeof message, "%s:%zu: %s%s%s%s", origin, parser->number, cause,
                 line[0] != '\0' ? ": " : "", line,
                 parser->complaints == COMPLAINT_LIMIT ? " (later bad lines are not listed)" : "");
        parser->complain(message, parser->context);
    }
    return false;
}

// Any other words after the mark are a comment like the rest.
static bool take_puddle_only(Span *line) {
    Span rest = *line;
    if (!span_take(&rest, RULE_PUDDLE_ONLY)) {
        return false;
    }
    Span value = rest;
    bool is_known = span_choose(span_trim(span_take_until(&value, ':')), "at fun limit", ' ') >= 0;
    *line = is_known ? span_trim(rest) : *line;
    return is_known;
}

// Moves to the next line that is not blank or a comment. Lines end with LF, CRLF or CR.
static bool next_line(Parser *parser) {
    if (parser->is_unread) {
        parser->is_unread = false;
        return true;
    }
    while (parser->rest.size != 0) {
        Span line = {parser->rest.start, strcspn(parser->rest.start, "\r\n")};
        span_skip(&parser->rest, line.size);
        span_take(&parser->rest, "\r");
        span_take(&parser->rest, "\n");
        span_take(&line, BYTE_ORDER_MARK); // also where files were joined
        parser->line = span_trim(line);
        parser->is_puddle_only = take_puddle_only(&parser->line);
        parser->number++;
        if (parser->line.size != 0 && parser->line.start[0] != '#') {
            return true;
        }
    }
    parser->line.size = 0;
    return false;
}

// Splits at the last `separator`. False, with nothing changed, if there is none.
static bool split_tail(Span *text, char separator, Span *tail) {
    const char *found = memrchr(text->start, separator, text->size);
    if (found != NULL) {
        size_t size = (size_t)(found - text->start);
        *tail = (Span){found + 1, text->size - size - 1};
        text->size = size;
    }
    return found != NULL;
}

// The current line as "key: value # comment".
static Span split_line(const Parser *parser, Span *value) {
    *value = parser->line;
    for (size_t i = 1; i < value->size; i++) {
        if (value->start[i] == '#' && (value->start[i - 1] == ' ' || value->start[i - 1] == '\t')) {
            value->size = i;
        }
    }
    Span key = span_trim(span_take_until(value, ':'));
    *value = span_trim(*value);
    return key;
}

static bool parse_address(Span text, Step *step) {
    Span offset;
    uint64_t number;
    if (split_tail(&text, '+', &offset) && text.size != 0 && span_take(&offset, "0x") &&
        span_take_number(&offset, 16, &number) && offset.size == 0) {
        *step = (Step){.kind = STEP_ADDRESS, .pattern = text, .number = number};
        return true;
    }
    return false;
}

static bool parse_limit(Parser *parser, Span text, Suppression *rule) {
    return value_parse_count(text, &rule->limit) || refuse(parser, "a limit is a whole number");
}

// leak, error, or the name of an error kind.
static bool parse_own_kind(Span kind, Suppression *rule) {
    rule->leak_kinds = span_is(kind, "leak") ? ALL_LEAKS : 0;
    rule->error_kinds = span_is(kind, "error") ? ALL_ERRORS : 0;
    for (ErrorKind error = 0; error < ERROR_KINDS; error++) {
        rule->error_kinds |= span_is(kind, error_kind_name(error)) ? BIT(error) : 0;
    }
    return (rule->leak_kinds | rule->error_kinds) != 0;
}

// These parsers return true for a rule that is to be kept.
static bool parse_one_line_rule(Parser *parser, Suppression *rule) {
    Span pattern;
    Span kind = split_line(parser, &pattern);
    if (!parse_own_kind(kind, rule)) {
        return span_choose(kind, OTHER_SANITIZER_KINDS, ' ') < 0 &&
               refuse(parser,
                      "expected leak:PATTERN, an error kind such as overflow:PATTERN, or {");
    }
    rule->name = (Span){kind.start, (size_t)(pattern.start - kind.start) + pattern.size};
    Span shorter = pattern;
    Span last_word;
    if (split_tail(&shorter, ' ', &last_word) && span_take(&last_word, "limit=")) {
        pattern = span_trim(shorter);
        if (!parse_limit(parser, last_word, rule)) {
            return false;
        }
    }
    if (pattern.size == 0 || pattern.size > RULE_LINE_LIMIT) {
        return refuse(parser, "a pattern takes 1 to 8192 bytes");
    }
    if (!parse_address(pattern, &rule->anywhere)) {
        rule->anywhere.pattern = pattern;
    }
    return true;
}

static bool parse_tool_line(Parser *parser, Suppression *rule) {
    Span kind;
    Span tools = split_line(parser, &kind);
    if (kind.size == 0 || span_choose(tools, "fun obj src at match-leak-kinds", ' ') >= 0) {
        return refuse(parser, "expected a name and then a line such as Memcheck:Leak");
    }
    bool is_ours = false;
    while (tools.size != 0) {
        is_ours |=
            span_choose(span_trim(span_take_until(&tools, ',')), "Memcheck Puddle", ' ') >= 0;
    }
    if (!is_ours || span_choose(kind, OTHER_MEMCHECK_KINDS, ' ') >= 0) {
        return false;
    }
    if (span_is(kind, "Free")) {
        rule->error_kinds = RULE_BAD_RELEASES;
    } else if (span_choose(kind, "SizeMismatch AlignMismatch", ' ') >= 0) {
        rule->error_kinds = BIT(ERROR_MISMATCHED_FREE);
    } else if (span_choose(kind, "Addr1 Addr2 Addr4 Addr8 Addr16 Addr32", ' ') >= 0) {
        rule->error_kinds = BAD_ACCESSES;
    } else if (!parse_own_kind(kind, rule)) {
        return refuse(parser, "unknown kind of rule");
    }
    return true;
}

static bool parse_leak_kinds(Parser *parser, Span kinds, Suppression *rule) {
    static_assert(LEAK_LOST == 0 && LEAK_REACHABLE == 3, "the list below is in this order");
    rule->leak_kinds = 0;
    do {
        Span word = span_trim(span_take_until(&kinds, ','));
        int kind = span_choose(word, "definite indirect possible reachable", ' ');
        if (kind >= 0 || span_is(word, "all")) {
            rule->leak_kinds |= kind >= 0 ? BIT(kind) : ALL_LEAKS;
        } else if (!span_is(word, "none")) {
            return refuse(parser,
                          "leak kinds are definite, indirect, possible, reachable, all, none");
        }
    } while (kinds.size != 0);
    return true;
}

static bool parse_step(Span key, Span value, Step *step) {
    static_assert(STEP_FUNCTION == 0 && STEP_ANY_FRAMES == 4, "the list below is in this order");
    int kind = span_choose(key, "fun obj src at ...", ' ');
    *step = (Step){.kind = (StepKind)MAX(kind, 0), .pattern = value};
    Span line;
    if (kind == STEP_FUNCTION) {
        step->pattern = span_take_until(&value, '@'); // symbol versions are not compared
    } else if (kind == STEP_SOURCE && split_tail(&step->pattern, ':', &line)) {
        return value_parse_count(line, &step->number);
    } else if (kind == STEP_ADDRESS) {
        return parse_address(value, step);
    }
    return kind >= 0 && (step->pattern.size == 0) == (kind == STEP_ANY_FRAMES);
}

// Valgrind writes the return from a signal handler as libc's whole path, or by name if it has one.
static bool may_be_signal_return(const Suppression *rule, const Step *step) {
    if (rule->step_count < 2 || rule->steps[rule->step_count - 1].kind == STEP_ANY_FRAMES ||
        rule->steps[rule->step_count - 1].is_optional) {
        return false;
    }
    return step->kind == STEP_FUNCTION
               ? span_is(step->pattern, "__restore_rt")
               : step->kind == STEP_OBJECT && step->pattern.start[0] == '/' &&
                     span_find(step->pattern, "/libc.so") != NULL;
}

static bool parse_body_line(Parser *parser, Suppression *rule, size_t *capacity) {
    Span value;
    Span key = split_line(parser, &value);
    if (span_is(key, "match-leak-kinds") && rule->error_kinds == 0) {
        return parse_leak_kinds(parser, value, rule);
    }
    if (span_is(key, "limit")) {
        return parse_limit(parser, value, rule);
    }
    Step step;
    if (!parse_step(key, value, &step)) {
        return refuse(parser, "expected fun:NAME, obj:PATH, src:FILE[:LINE], at:MODULE+0xOFFSET, "
                              "... or }");
    }
    if (parser->is_puddle_only && rule->step_count != 0) {
        rule->step_count--; // this replaces the line above, which is Valgrind's nearest
    }
    step.is_exact = parser->is_puddle_only && step.kind == STEP_FUNCTION;
    step.is_optional = may_be_signal_return(rule, &step);
    if (rule->step_count == RULE_STEP_LIMIT || value.size > RULE_LINE_LIMIT) {
        return refuse(parser, "a rule takes at most 500 frames of 8192 bytes each");
    }
    if (step.kind == STEP_ANY_FRAMES && rule->step_count != 0 &&
        rule->steps[rule->step_count - 1].kind == STEP_ANY_FRAMES) {
        return true;
    }
    Step *steps =
        arena_grow(parser->set->arena, rule->steps, capacity, rule->step_count + 1, sizeof step);
    if (steps == NULL) {
        return refuse(parser, "out of memory");
    }
    rule->steps = steps;
    steps[rule->step_count++] = step;
    return true;
}

static bool line_is(const Parser *parser, const char *word) {
    Span value;
    return span_is(split_line(parser, &value), word) && value.size == 0;
}

static bool parse_block_rule(Parser *parser, Suppression *rule) {
    bool is_kept = true;
    size_t capacity = 0;
    size_t lines = 0;
    for (; next_line(parser) && !line_is(parser, "}") && !line_is(parser, "{"); lines++) {
        if (lines == 0) {
            rule->name = parser->line;
        } else if (is_kept) {
            is_kept = lines == 1 ? parse_tool_line(parser, rule)
                                 : parse_body_line(parser, rule, &capacity);
        }
    }
    if (!line_is(parser, "}")) {
        char cause[64];
        snprintf(cause, sizeof cause, "the rule that starts on line %zu has no }", rule->line);
        parser->is_unread = line_is(parser, "{");
        return refuse(parser, cause);
    }
    if (rule->step_count != 0) {
        rule->steps[rule->step_count - 1].is_optional = false; // or it would ask for nothing
    }
    bool has_frame =
        rule->step_count > 1 || (rule->step_count == 1 && rule->steps[0].kind != STEP_ANY_FRAMES);
    return is_kept && (has_frame || refuse(parser, "a rule needs a name, a kind and a frame"));
}

static void add_rule(Parser *parser, const Suppression *rule) {
    Suppressions *set = parser->set;
    Suppression *rules =
        arena_grow(set->arena, set->rules, &set->capacity, set->count + 1, sizeof *rule);
    if (rules == NULL) {
        refuse(parser, "out of memory");
        return;
    }
    set->rules = rules;
    rules[set->count++] = *rule;
}

static char *keep_copy(Arena *arena, const char *text, size_t size) {
    char *copy = arena_take(arena, size + 1, 1);
    return copy != NULL && size != 0 ? memcpy(copy, text, size) : copy;
}

bool suppressions_parse(Suppressions *set, const char *origin, const char *text, size_t size,
                        void (*complain)(const char *message, void *context), void *context) {
    Parser parser = {set, origin, .number = 1, .complain = complain, .context = context};
    if (size > FILE_LIMIT) {
        return refuse(&parser, "the file is larger than 16 MiB");
    }
    if (size != 0 && memchr(text, '\0', size) != NULL) {
        return refuse(&parser, "the file has NUL bytes: save it as UTF-8, not UTF-16");
    }
    const char *file = keep_copy(set->arena, origin, strlen(origin));
    parser.rest = (Span){keep_copy(set->arena, text, size), size};
    if (file == NULL || parser.rest.start == NULL) {
        return refuse(&parser, "out of memory");
    }
    for (parser.number = 0; next_line(&parser);) {
        Suppression rule = {.file = file, .line = parser.number, .limit = UINT64_MAX};
        if (line_is(&parser, "{") ? parse_block_rule(&parser, &rule)
                                  : parse_one_line_rule(&parser, &rule)) {
            add_rule(&parser, &rule);
        }
    }
    return parser.complaints == 0;
}
