#include "walls/patterns.h"

#include <string.h>
#include <wchar.h>

#include "base/numbers.h"
#include "os/arch.h"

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

static size_t bytes_in(Range range) {
    return range.end - range.start;
}

// The whole pages between the one that a range starts in and the one that it ends in.
static Range inner_pages(const char *start, size_t size) {
    uintptr_t first = round_up((uintptr_t)start + 1, SMALLEST_PAGE_SIZE);
    return (Range){first, MAX(first, round_down((uintptr_t)start + size - 1, SMALLEST_PAGE_SIZE))};
}

char *pattern_paint_used(char *start, size_t size, Pattern pattern) {
    Range inner = inner_pages(start, size);
    char *unpainted = start;
    for (char *page = (char *)inner.start; page < (char *)inner.end; page += SMALLEST_PAGE_SIZE) {
        if (is_intact(page, SMALLEST_PAGE_SIZE, 0)) {
            pattern_paint(unpainted, (size_t)(page - unpainted), pattern);
            unpainted = page + SMALLEST_PAGE_SIZE;
        }
    }
    pattern_paint(unpainted, (size_t)(start + size - unpainted), pattern);
    return start;
}

typedef struct {
    Pattern pattern;
    Range damage;
    size_t painted;
    uintptr_t reached;
    Prospect prospect;
} Sweep;

// Whatever lies between the runs that are in memory must read as zeros from now on.
static void clear_up_to(Sweep *sweep, uintptr_t end) {
    if (sweep->reached < end) {
        Range whole = {MIN(round_up(sweep->reached, page_size()), end),
                       round_down(end, page_size())};
        if (!range_is_empty(whole) && pages_purge((void *)whole.start, bytes_in(whole))) {
            memset((void *)sweep->reached, 0, whole.start - sweep->reached);
            sweep->reached = whole.end;
        }
        memset((void *)sweep->reached, 0, end - sweep->reached);
    }
}

static void paint_run(Range run, void *context) {
    Sweep *sweep = context;
    clear_up_to(sweep, run.start);
    Range inner = inner_pages((char *)run.start, bytes_in(run));
    Prospect prospect = sweep->prospect;
    if (prospect.is_cold && inner.start < inner.end) {
        pattern_paint((char *)run.start, inner.start - run.start, sweep->pattern);
        if (prospect.moved_above != 0 && bytes_in(run) > prospect.moved_above) {
            arch_stream_zeros((void *)inner.start, bytes_in(inner));
        } else {
            arch_stream_words((uint32_t *)inner.start, bytes_in(inner), sweep->pattern);
        }
        pattern_paint((char *)inner.end, run.end - inner.end, sweep->pattern);
    } else {
        pattern_paint((char *)run.start, bytes_in(run), sweep->pattern);
    }
    sweep->painted += run.end - run.start;
    sweep->reached = run.end;
}

size_t pattern_paint_resident(char *start, size_t size, Pattern pattern, Prospect prospect) {
    Range range = {(uintptr_t)start, (uintptr_t)start + size};
    Sweep sweep = {.pattern = pattern, .reached = range.start, .prospect = prospect};
    pages_each_resident(range, paint_run, &sweep);
    clear_up_to(&sweep, range.end);
    return sweep.painted;
}

static void add_damage(Sweep *sweep, Range damage) {
    if (!range_is_empty(damage)) {
        sweep->damage.start = sweep->damage.end != 0 ? sweep->damage.start : damage.start;
        sweep->damage.end = damage.end;
    }
}

static void check_run(Range run, void *context) {
    Sweep *sweep = context;
    if (is_intact((const char *)run.start, bytes_in(run), sweep->pattern)) {
        return;
    }
    for (uintptr_t at = run.start, size; at < run.end; at += size) {
        size = MIN(round_up(at + 1, SMALLEST_PAGE_SIZE), run.end) - at;
        const char *page = (const char *)at;
        if (!is_intact(page, size, sweep->pattern) && !is_intact(page, size, 0)) {
            // A page that was left alone when the block was painted began as zeros.
            Range damage = pattern_find_damage(page, size, sweep->pattern);
            Range from_zero = pattern_find_damage(page, size, 0);
            add_damage(sweep, bytes_in(from_zero) < bytes_in(damage) ? from_zero : damage);
        }
    }
}

Range pattern_find_used_damage(const char *start, size_t size, Pattern pattern) {
    Range inner = inner_pages(start, size);
    Sweep sweep = {.pattern = pattern};
    add_damage(&sweep, pattern_find_damage(start, inner.start - (uintptr_t)start, pattern));
    check_run(inner, &sweep);
    add_damage(&sweep, pattern_find_damage((const char *)inner.end,
                                           (uintptr_t)start + size - inner.end, pattern));
    return sweep.damage;
}

Range pattern_find_resident_damage(const char *start, size_t size, Pattern pattern) {
    Sweep sweep = {.pattern = pattern};
    pages_each_resident((Range){(uintptr_t)start, (uintptr_t)start + size}, check_run, &sweep);
    return sweep.damage;
}
