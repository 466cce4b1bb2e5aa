#include "options/options.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "options/field.h"

#define SEPARATORS ":, \t\r\n"

// Longer keys and values are shortened in messages, and no valid key is as long.
#define SHOWN_LIMIT 48
#define MESSAGE_LIMIT 320

typedef struct {
    Span key;
    Span value;
    char quote;
    const char *fault; // in its syntax, as the end of a sentence about the key; or NULL
} Pair;

void options_set_defaults(Options *options) {
    memset(options, 0, offsetof(Options, storage));
    const OptionRow *row;
    for (size_t i = 0; (row = option_row(i)) != NULL; i++) {
        field_set(options, row, span_of(row->info.default_value), '\0');
    }
}

static const char *read_quoted_value(const char *text, Pair *pair) {
    pair->quote = *text++;
    const char *end = strchrnul(text, pair->quote);
    while (end[0] != '\0' && end[1] == pair->quote) {
        end = strchrnul(end + 2, pair->quote);
    }
    pair->value = (Span){text, (size_t)(end - text)};
    if (*end == '\0') {
        pair->fault = "has a quote that is never closed";
        return end;
    }
    size_t excess = strcspn(++end, SEPARATORS);
    if (excess != 0) {
        pair->fault = "has text after its closing quote";
    }
    return end + excess;
}

// Returns the text after the pair.
static const char *read_pair(const char *text, Pair *pair) {
    *pair = (Pair){.key = {text, strcspn(text, "=" SEPARATORS)}};
    text += pair->key.size;
    if (*text != '=') {
        pair->fault = "needs a value, written as key=value without spaces";
        return text;
    }
    text++;
    if (*text == '"' || *text == '\'') {
        return read_quoted_value(text, pair);
    }
    pair->value = (Span){text, strcspn(text, SEPARATORS)};
    return text + pair->value.size;
}

// The edit distance, where case does not count and '-' is '_'.
static size_t distance(Span typed, const char *key) {
    uint8_t costs[SHOWN_LIMIT + 1];
    typed.size = MIN(typed.size, SHOWN_LIMIT);
    for (size_t i = 0; i <= typed.size; i++) {
        costs[i] = (uint8_t)i;
    }
    for (; *key != '\0'; key++) {
        int diagonal = costs[0]++;
        for (size_t i = 1; i <= typed.size; i++) {
            int letter = typed.start[i - 1] == '-' ? '_' : ascii_lower(typed.start[i - 1]);
            int replace = diagonal + (letter != *key);
            diagonal = costs[i];
            costs[i] = (uint8_t)MIN(replace, MIN(costs[i], costs[i - 1]) + 1);
        }
    }
    return costs[typed.size];
}

// Distance is taken relative to the longer word, or short keys would be nearest to everything.
static const OptionRow *nearest_row(Span key, bool *is_exact) {
    const OptionRow *nearest = NULL;
    size_t least = SIZE_MAX;
    const OptionRow *row;
    for (size_t i = 0; least != 0 && (row = option_row(i)) != NULL; i++) {
        size_t longer = MAX(MIN(key.size, SHOWN_LIMIT), strlen(row->info.key));
        size_t percent = 100 * distance(key, row->info.key) / longer;
        if (key.size >= 3 && strncmp(key.start, row->info.key, key.size) == 0) {
            percent /= 2; // an abbreviation
        }
        if (percent < least) {
            least = percent;
            nearest = row;
        }
    }
    *is_exact = least == 0;
    return nearest;
}

static bool apply_pair(Options *options, const Pair *pair, char message[MESSAGE_LIMIT]) {
    bool is_known;
    const OptionRow *row = nearest_row(pair->key, &is_known);
    char shown[SHOWN_LIMIT];
    if (!is_known) {
        span_show(pair->key, shown, sizeof shown);
        snprintf(message, MESSAGE_LIMIT, "unknown option '%s'; the nearest is '%s'%s", shown,
                 row->info.key,
                 pair->value.start == NULL ? " (quote a value that has a colon, comma or space)"
                                           : "");
    } else if (pair->fault != NULL) {
        snprintf(message, MESSAGE_LIMIT, "option '%s' %s", row->info.key, pair->fault);
    } else if (!field_set(options, row, pair->value, pair->quote)) {
        span_show(pair->value, shown, sizeof shown);
        int size = snprintf(message, MESSAGE_LIMIT, "bad value '%s' for option '%s': it takes ",
                            shown, row->info.key);
        field_explain(row, message + size, MESSAGE_LIMIT - (size_t)size);
    } else {
        return true;
    }
    return false;
}

static bool apply_or_complain(Options *options, const Pair *pair,
                              void (*complain)(const char *message, void *context), void *context) {
    char message[MESSAGE_LIMIT];
    bool had_fill = options->fill;
    bool is_valid = apply_pair(options, pair, message);
    if (!options->fill || !had_fill) { // the master switch is off, or has just come back on
        options->fill_new = options->fill_freed = options->fill;
    }
    if (!is_valid) {
        complain(message, context);
    }
    return is_valid;
}

bool options_set(Options *options, const char *key, const char *value,
                 void (*complain)(const char *message, void *context), void *context) {
    Pair pair = {.key = span_of(key), .value = span_of(value)};
    return apply_or_complain(options, &pair, complain, context);
}

bool options_agree(const Options *options, void (*complain)(const char *message, void *context),
                   void *context) {
    bool cannot_guard = options->mode == MODE_FAST && options->guard.enabled;
    bool cannot_fail = options->mode == MODE_FAST && options->fail.site_count != 0;
    if (cannot_guard) {
        complain("guard needs mode=debug or mode=watch: no block is guarded", context);
    }
    if (cannot_fail) {
        complain("fail=site/ID needs mode=debug or mode=watch: no block is chosen", context);
    }
    return !cannot_guard && !cannot_fail;
}

bool options_parse(Options *options, const char *text,
                   void (*complain)(const char *message, void *context), void *context) {
    if (text == NULL || *text == '\0') {
        return true;
    }
    Span rest = span_of(text);
    span_take(&rest, BYTE_ORDER_MARK);
    bool all_valid = true;
    for (text = rest.start; *(text += strspn(text, SEPARATORS)) != '\0';) {
        Pair pair;
        text = read_pair(text, &pair);
        all_valid &= apply_or_complain(options, &pair, complain, context);
    }
    return options_agree(options, complain, context) && all_valid;
}

// Appends the pair if all of it fits, and returns the new length.
static size_t describe_pair(char *buffer, size_t size, size_t used, const char *key, Span value) {
    bool needs_quotes = strcspn(value.start, SEPARATORS "\"'") < value.size;
    size_t needed = (used != 0) + strlen(key) + 1 + (needs_quotes ? 2 : 0);
    for (size_t i = 0; i < value.size; i++) {
        needed += value.start[i] == '"' ? 2 : 1;
    }
    if (needed >= size - used) {
        return used;
    }
    char *end = stpcpy(buffer + used, used != 0 ? " " : "");
    end = stpcpy(stpcpy(end, key), needs_quotes ? "=\"" : "=");
    for (size_t i = 0; i < value.size; i++) {
        if (value.start[i] == '"') {
            *end++ = '"';
        }
        *end++ = value.start[i];
    }
    stpcpy(end, needs_quotes ? "\"" : "");
    return used + needed;
}

void options_describe(const Options *options, char *buffer, size_t size) {
    if (size == 0) {
        return;
    }
    buffer[0] = '\0';
    size_t used = 0;
    const OptionRow *row;
    for (size_t i = 0; (row = option_row(i)) != NULL; i++) {
        bool is_implied = !options->fill && (row->field == offsetof(Options, fill_new) ||
                                             row->field == offsetof(Options, fill_freed));
        char room[VALUE_TEXT_LIMIT];
        const char *value = field_show(options, row, room);
        if (is_implied || strcmp(value, row->info.default_value) == 0) {
            continue;
        }
        for (Span rest = span_of(value); rest.size != 0;) {
            Span one = span_take_until(&rest, row->type == OPTION_PATHS ? '\n' : '\0');
            used = describe_pair(buffer, size, used, row->info.key, one);
        }
    }
}
