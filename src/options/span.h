// A piece of a string that is being parsed. Letter case is ASCII's, whatever the host's locale.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *start;
    size_t size;
} Span;

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

// For "%.*s".
#define SPAN_ARGUMENTS(span) (int)(span).size, (span).start

static inline char ascii_lower(char letter) {
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

Span span_of(const char *text);
void span_skip(Span *span, size_t count);

// Without the white space at either end.
Span span_trim(Span span);

// These two ignore case. `span_take` removes the prefix if it is there.
bool span_is(Span span, const char *word);
bool span_take(Span *span, const char *prefix);

// Which of the `separator`-separated words the span is, ignoring case, or -1.
int span_choose(Span span, const char *words, char separator);

// Removes and returns what comes before `separator`, and drops the separator. Without one, that is
// everything.
Span span_take_until(Span *span, char separator);

// Where `text` first occurs, or NULL.
const char *span_find(Span span, const char *text);

// Removes the leading digits. False if there are none, or too many for 64 bits.
bool span_take_number(Span *span, unsigned base, uint64_t *number);

// Copies as much as fits, for a message: anything but printable ASCII becomes '?'.
void span_show(Span span, char *buffer, size_t size);
