#include "walls/patterns.h"

#include <string.h>
#include <wchar.h>

#include "base/numbers.h"

static char byte_at(uintptr_t address, Pattern pattern) {
    return (char)(pattern >> (address % sizeof pattern * 8));
}

void pattern_paint(char *start, size_t size, Pattern pattern) {
    static_assert(sizeof(wchar_t) == sizeof pattern, "wmemset is libc's fast fill by words");
    char *end = start + size;
    for (; start < end && (uintptr_t)start % sizeof pattern != 0; start++) {
        *start = byte_at((uintptr_t)start, pattern);
    }
    size_t words = (size_t)(end - start) / sizeof pattern;
    wmemset((wchar_t *)start, (wchar_t)pattern, words);
    for (start += words * sizeof pattern; start < end; start++) {
        *start = byte_at((uintptr_t)start, pattern);
    }
}

static bool bytes_are_intact(const char *start, const char *end, Pattern pattern) {
    for (; start < end; start++) {
        if (*start != byte_at((uintptr_t)start, pattern)) {
            return false;
        }
    }
    return true;
}

static bool repeats(const char *start, size_t size, size_t period) {
    return size <= period || memcmp(start, start + period, size - period) == 0;
}

// Memory that starts right and repeats itself is right throughout, which puts libc's widest
// comparison to work. A period of a cache line keeps its two streams of loads equally aligned.
static bool is_intact(const char *start, size_t size, Pattern pattern) {
    const size_t line = 64;
    return bytes_are_intact(start, start + MIN(size, sizeof pattern), pattern) &&
           repeats(start, MIN(size, line), sizeof pattern) && repeats(start, size, line);
}

Range pattern_find_damage(const char *start, size_t size, Pattern pattern) {
    if (is_intact(start, size, pattern)) {
        return (Range){0};
    }
    const char *end = start + size;
    while (start < end && bytes_are_intact(start, start + 1, pattern)) {
        start++;
    }
    while (end > start && bytes_are_intact(end - 1, end, pattern)) {
        end--;
    }
    return (Range){(uintptr_t)start, (uintptr_t)end};
}

typedef struct {
    Pattern pattern;
    Range damage;
    size_t painted;
} Sweep;

static void paint_run(Range run, void *context) {
    Sweep *sweep = context;
    pattern_paint((char *)run.start, run.end - run.start, sweep->pattern);
    sweep->painted += run.end - run.start;
}

size_t pattern_paint_resident(char *start, size_t size, Pattern pattern) {
    Sweep sweep = {.pattern = pattern};
    if (!pages_each_resident((Range){(uintptr_t)start, (uintptr_t)start + size}, paint_run,
                             &sweep)) {
        pages_clear(start, size);
    }
    return sweep.painted;
}

static size_t bytes_in(Range range) {
    return range.end - range.start;
}

static void check_run(Range run, void *context) {
    Sweep *sweep = context;
    if (is_intact((const char *)run.start, bytes_in(run), sweep->pattern)) {
        return;
    }
    for (uintptr_t at = run.start; at < run.end;) {
        size_t size = MIN(round_up(at + 1, page_size()), run.end) - at;
        // A page that was absent when the block was painted began as zeros.
        Range damage = pattern_find_damage((const char *)at, size, sweep->pattern);
        Range from_zero = pattern_find_damage((const char *)at, size, 0);
        damage = bytes_in(from_zero) < bytes_in(damage) ? from_zero : damage;
        if (!range_is_empty(damage)) {
            sweep->damage.start = sweep->damage.end != 0 ? sweep->damage.start : damage.start;
            sweep->damage.end = damage.end;
        }
        at += size;
    }
}

Range pattern_find_resident_damage(const char *start, size_t size, Pattern pattern) {
    Sweep sweep = {.pattern = pattern};
    pages_each_resident((Range){(uintptr_t)start, (uintptr_t)start + size}, check_run, &sweep);
    return sweep.damage;
}
