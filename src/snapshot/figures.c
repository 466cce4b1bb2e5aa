#include "snapshot/figures.h"

#include <stdio.h>
#include <string.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "snapshot/measure.h"

// Below this, a size in a sentence is given to the byte.
#define EXACT_BYTES_LIMIT 100000
#define MINUTE (60 * SECOND)

// A report has hundreds of figures and is made at every exit, so these do without printf.
static void put(Figure *figure, const char *text) {
    size_t used = strlen(figure->text);
    size_t size = strnlen(text, sizeof figure->text - 1 - used);
    memcpy(figure->text + used, text, size);
    figure->text[used + size] = '\0';
}

Figure figure_count(uint64_t count) {
    if (count == UNMEASURED) {
        return (Figure){"unmeasured"};
    }
    char digits[sizeof "18,446,744,073,709,551,615"] = {0};
    char *first = digits + sizeof digits - 1;
    for (unsigned place = 0; place == 0 || count != 0; place++, count /= 10) {
        if (place != 0 && place % 3 == 0) {
            *--first = ',';
        }
        *--first = (char)('0' + count % 10);
    }
    Figure figure = {""};
    put(&figure, first);
    return figure;
}

Figure figure_counted(uint64_t count, const char *noun) {
    Figure figure = figure_count(count);
    put(&figure, " ");
    put(&figure, noun);
    put(&figure, count == 1 ? "" : "s");
    return figure;
}

// `value` in the largest unit that it reaches, with one decimal below 100 in any but the first.
static Figure scale(uint64_t value, uint64_t step, const char units[][5], size_t unit_count) {
    if (value == UNMEASURED) {
        return figure_count(value);
    }
    size_t unit = 0;
    uint64_t size = 1;
    for (; unit + 1 < unit_count && value / size >= step; unit++) {
        size *= step;
    }
    uint64_t tenths = value / size * 10 + (value % size * 10 + size / 2) / size;
    bool has_decimal = unit != 0 && tenths < 1000;
    Figure figure = figure_count(has_decimal ? tenths / 10 : (tenths + 5) / 10);
    if (has_decimal) {
        put(&figure, (char[]){'.', (char)('0' + tenths % 10), '\0'});
    }
    put(&figure, units[unit]);
    return figure;
}

Figure figure_size(uint64_t bytes) {
    static const char units[][5] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB"};
    return scale(bytes, KIB, units, COUNT_OF(units));
}

Figure figure_bytes(uint64_t bytes) {
    return bytes < EXACT_BYTES_LIMIT ? figure_counted(bytes, "byte") : figure_size(bytes);
}

Figure figure_amount(Amount amount) {
    return figure_amount_of(amount, "block");
}

Figure figure_amount_of(Amount amount, const char *noun) {
    Figure figure = figure_bytes(amount.bytes);
    if (amount.bytes != UNMEASURED) {
        put(&figure, " in ");
        put(&figure, figure_counted(amount.blocks, noun).text);
    }
    return figure;
}

Figure figure_time(uint64_t nanoseconds) {
    static const char units[][5] = {" ns", " us", " ms", " s"};
    if (nanoseconds < 10 * MINUTE || nanoseconds == UNMEASURED) {
        return scale(nanoseconds, 1000, units, COUNT_OF(units));
    }
    uint64_t minutes = nanoseconds / MINUTE;
    Figure figure = {""};
    if (minutes >= 60) {
        figure = figure_count(minutes / 60);
        put(&figure, minutes % 60 < 10 ? " h 0" : " h ");
    }
    put(&figure, figure_count(minutes % 60).text);
    put(&figure, " min");
    return figure;
}

Figure figure_share(uint64_t part, uint64_t whole) {
    Figure figure = {"<1%"};
    unsigned percent = percent_of(part, whole);
    if (percent != 0 || part == 0) {
        snprintf(figure.text, sizeof figure.text, "%u%%", percent);
    }
    return figure;
}
