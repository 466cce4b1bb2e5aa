#include "options/pattern.h"

#include <string.h>

#include "options/options.h"

typedef struct {
    bool open_start; // as if the pattern began with *
    bool open_end;
    bool has_any_one; // ? is a wildcard
} Dialect;

// A match can start again only where the pattern's first character is. `text` is not empty.
static size_t distance_to_retry(Span pattern, Span text, Dialect dialect) {
    if (pattern.size == 0) {
        return text.size;
    }
    if (dialect.has_any_one && pattern.start[0] == '?') {
        return 1;
    }
    const char *next = memchr(text.start + 1, pattern.start[0], text.size - 1);
    return next != NULL ? (size_t)(next - text.start) : text.size;
}

// Only the latest * is ever retried, so the time is at most the product of the two lengths.
static bool match(Span pattern, Span text, Dialect dialect) {
    bool can_retry = dialect.open_start;
    Span retry_pattern = pattern;
    Span retry_text = text;
    while (pattern.size != 0 || (text.size != 0 && !dialect.open_end)) {
        if (pattern.size != 0 && pattern.start[0] == '*') {
            span_skip(&pattern, 1);
            can_retry = true;
            retry_pattern = pattern;
            retry_text = text;
        } else if (pattern.size != 0 && text.size != 0 &&
                   (pattern.start[0] == text.start[0] ||
                    (dialect.has_any_one && pattern.start[0] == '?'))) {
            span_skip(&pattern, 1);
            span_skip(&text, 1);
        } else if (can_retry && text.size != 0) {
            span_skip(&retry_text, distance_to_retry(retry_pattern, retry_text, dialect));
            pattern = retry_pattern;
            text = retry_text;
        } else {
            return false;
        }
    }
    return true;
}

bool pattern_matches(Span pattern, Span text) {
    return match(pattern, text, (Dialect){.has_any_one = true});
}

bool pattern_occurs(Span pattern, Span text) {
    Dialect dialect = {.open_start = !span_take(&pattern, "^"), .open_end = true};
    if (pattern.size != 0 && pattern.start[pattern.size - 1] == '$') {
        pattern.size--;
        dialect.open_end = false;
    }
    return text.size != 0 && match(pattern, text, dialect);
}

bool options_list_matches(const char *list, const char *name) {
    while (*list != '\0') {
        size_t size = strcspn(list, "+");
        while (list[size] == '+' && list[size + 1] == '+') {
            size += 2 + strcspn(list + size + 2, "+");
        }
        if (size != 0 && pattern_matches((Span){list, size}, span_of(name))) {
            return true;
        }
        list += size + (list[size] == '+');
    }
    return false;
}
