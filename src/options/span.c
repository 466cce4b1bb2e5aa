#include "options/span.h"

#include <string.h>

#include "base/numbers.h"

Span span_of(const char *text) {
    return (Span){text, strlen(text)};
}

void span_skip(Span *span, size_t count) {
    span->start += count;
    span->size -= count;
}

static bool is_space(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

Span span_trim(Span span) {
    while (span.size != 0 && is_space(span.start[0])) {
        span_skip(&span, 1);
    }
    while (span.size != 0 && is_space(span.start[span.size - 1])) {
        span.size--;
    }
    return span;
}

bool span_take(Span *span, const char *prefix) {
    size_t size = 0;
    for (; prefix[size] != '\0'; size++) {
        if (size == span->size || ascii_lower(span->start[size]) != ascii_lower(prefix[size])) {
            return false;
        }
    }
    span_skip(span, size);
    return true;
}

bool span_is(Span span, const char *word) {
    return span_take(&span, word) && span.size == 0;
}

int span_choose(Span span, const char *words, char separator) {
    Span rest = span_of(words);
    for (int index = 0; rest.size != 0; index++) {
        Span word = span_take_until(&rest, separator);
        size_t same = 0;
        while (same < MIN(word.size, span.size) &&
               ascii_lower(word.start[same]) == ascii_lower(span.start[same])) {
            same++;
        }
        if (same == word.size && same == span.size) {
            return index;
        }
    }
    return -1;
}

Span span_take_until(Span *span, char separator) {
    const char *found = memchr(span->start, separator, span->size);
    Span before = {span->start, found != NULL ? (size_t)(found - span->start) : span->size};
    span_skip(span, MIN(before.size + 1, span->size));
    return before;
}

const char *span_find(Span span, const char *text) {
    return memmem(span.start, span.size, text, strlen(text));
}

bool span_take_number(Span *span, unsigned base, uint64_t *number) {
    static const char digits[] = "0123456789abcdef";
    const char *start = span->start;
    for (*number = 0; span->size != 0; span_skip(span, 1)) {
        const char *digit = memchr(digits, ascii_lower(span->start[0]), base);
        if (digit == NULL) {
            break;
        }
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit - digits, number)) {
            return false;
        }
    }
    return span->start != start;
}

void span_show(Span span, char *buffer, size_t size) {
    size_t shown = MIN(span.size, size - 1);
    for (size_t i = 0; i < shown; i++) {
        buffer[i] = (char)(span.start[i] >= ' ' && span.start[i] <= '~' ? span.start[i] : '?');
    }
    if (shown < span.size && shown >= 3) {
        memset(buffer + shown - 3, '.', 3);
    }
    buffer[shown] = '\0';
}
