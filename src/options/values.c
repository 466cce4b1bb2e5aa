#include "options/values.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

#define SITE_ID_DIGITS 16

typedef struct {
    char name[4];
    uint64_t scale;
} Unit;

// Largest first, and the spelling that is written back before its synonyms. Scale 0 ends a list.
static const Unit SIZE_UNITS[] = {{"G", GIB},   {"GB", GIB},  {"GiB", GIB}, {"M", MIB},
                                  {"MB", MIB},  {"MiB", MIB}, {"K", KIB},   {"KB", KIB},
                                  {"KiB", KIB}, {"", 1},      {"B", 1},     {"", 0}};
static const Unit TIME_UNITS[] = {{"h", 3600 * SECOND}, {"m", 60 * SECOND},  {"min", 60 * SECOND},
                                  {"s", SECOND},        {"ms", MILLISECOND}, {"", 0}};

static const Unit NO_UNITS[] = {{"", 1}, {"", 0}};

static bool parse_scaled(Span text, const Unit *unit, uint64_t *value) {
    if (!span_take_number(&text, 10, value)) {
        return false;
    }
    while (unit->scale != 0 && !span_is(text, unit->name)) {
        unit++;
    }
    return unit->scale != 0 && !__builtin_mul_overflow(*value, unit->scale, value);
}

static ShortText show_scaled(uint64_t value, const Unit *unit) {
    while (unit[1].scale != 0 && value % unit->scale != 0) {
        unit++;
    }
    ShortText shown;
    snprintf(shown.text, sizeof shown.text, "%" PRIu64 "%.3s", value / unit->scale,
             value != 0 ? unit->name : "");
    return shown;
}

bool value_parse_switch(Span text, bool *on) {
    *on = span_choose(text, "on true yes 1", ' ') >= 0;
    return *on || span_choose(text, "off false no 0", ' ') >= 0;
}

bool value_parse_count(Span text, uint64_t *count) {
    return span_take_number(&text, 10, count) && text.size == 0;
}

bool value_parse_size(Span text, uint64_t *bytes) {
    return parse_scaled(text, SIZE_UNITS, bytes);
}

ShortText value_show_size(uint64_t bytes) {
    return show_scaled(bytes, SIZE_UNITS);
}

bool value_parse_interval(Span text, uint64_t *nanoseconds) {
    return parse_scaled(text, TIME_UNITS, nanoseconds);
}

ShortText value_show_interval(uint64_t nanoseconds) {
    return show_scaled(nanoseconds, TIME_UNITS);
}

// A shortened id is refused, since it would quietly choose nothing.
static bool parse_site(Span text, BlockChoice *choice) {
    span_take(&text, "0x");
    if (choice->site_count == CHOICE_SITE_LIMIT || text.size != SITE_ID_DIGITS) {
        return false;
    }
    uint64_t *site = &choice->sites[choice->site_count++];
    return span_take_number(&text, 16, site) && text.size == 0;
}

static bool is_bounded(uint64_t least, uint64_t most) {
    return least != 0 || most != UINT64_MAX;
}

// A second range for the same bounds is refused.
static bool parse_range(Span text, const Unit *units, uint64_t *least, uint64_t *most) {
    bool has_two_ends = memchr(text.start, '-', text.size) != NULL;
    Span low = span_take_until(&text, '-');
    Span high = has_two_ends ? text : low;
    return low.size + high.size != 0 && !is_bounded(*least, *most) &&
           (low.size == 0 || parse_scaled(low, units, least)) &&
           (high.size == 0 || parse_scaled(high, units, most)) && *least <= *most;
}

static bool parse_condition(Span text, BlockChoice *choice) {
    if (span_take(&text, "site/")) {
        return parse_site(text, choice);
    }
    if (span_take(&text, "size/")) {
        return parse_range(text, SIZE_UNITS, &choice->smallest, &choice->largest);
    }
    if (span_take(&text, "nth/")) {
        return parse_range(text, NO_UNITS, &choice->first, &choice->last) && choice->last != 0;
    }
    if (span_take(&text, "sample/")) {
        return choice->one_in == 1 && value_parse_count(text, &choice->one_in) &&
               choice->one_in != 0;
    }
    return span_is(text, "all");
}

bool value_parse_blocks(Span text, BlockChoice *choice) {
    *choice = (BlockChoice){.largest = UINT64_MAX, .one_in = 1, .last = UINT64_MAX};
    if (value_parse_switch(text, &choice->enabled)) {
        return true;
    }
    choice->enabled = true;
    do {
        if (!parse_condition(span_take_until(&text, '+'), choice)) {
            return false;
        }
    } while (text.size != 0);
    return true;
}

// Writes a condition and its '+', unless it rules nothing out. Returns the new end of the text.
static char *show_range(char *at, const char *end, const char *name, const Unit *units,
                        uint64_t least, uint64_t most) {
    ShortText high = show_scaled(most, units);
    bool has_two_ends = least != most;
    return !is_bounded(least, most)
               ? at
               : at + snprintf(at, (size_t)(end - at), "%s/%s%s%s+", name,
                               show_scaled(least, units).text, has_two_ends ? "-" : "",
                               has_two_ends && most != UINT64_MAX ? high.text : "");
}

void value_show_blocks(const BlockChoice *choice, char text[VALUE_TEXT_LIMIT]) {
    static_assert(CHOICE_SITE_LIMIT * (sizeof "site/" + SITE_ID_DIGITS) + 6 * sizeof(ShortText) <
                      VALUE_TEXT_LIMIT,
                  "the longest choice fits");
    char *at = text;
    char *end = text + VALUE_TEXT_LIMIT;
    for (size_t i = 0; i < choice->site_count; i++) {
        at += snprintf(at, (size_t)(end - at), "site/%016" PRIx64 "+", choice->sites[i]);
    }
    at = show_range(at, end, "size", SIZE_UNITS, choice->smallest, choice->largest);
    if (choice->one_in != 1) {
        at += snprintf(at, (size_t)(end - at), "sample/%" PRIu64 "+", choice->one_in);
    }
    at = show_range(at, end, "nth", NO_UNITS, choice->first, choice->last);
    if (at == text) {
        snprintf(text, VALUE_TEXT_LIMIT, "%s", choice->enabled ? "all" : "off");
    } else {
        at[-1] = '\0';
    }
}

static const char MEASURES[MEASURE_KINDS][sizeof "temporary"] = {MEASURE_NAMES};

// Any lost byte is a finding already, so a budget for them would promise what it does not allow.
static bool parse_budget_limit(Span text, Budget *budget) {
    Span name = span_take_until(&text, '/');
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        if (measure != MEASURE_LOST && span_is(name, MEASURES[measure])) {
            budget->measures |= 1U << measure;
            return value_parse_size(text, &budget->limits[measure]) &&
                   budget->limits[measure] != UNMEASURED;
        }
    }
    return false;
}

bool value_parse_budget(Span text, Budget *budget) {
    *budget = (Budget){};
    bool is_on;
    if (value_parse_switch(text, &is_on)) {
        return !is_on;
    }
    do {
        if (!parse_budget_limit(span_take_until(&text, '+'), budget)) {
            return false;
        }
    } while (text.size != 0);
    return true;
}

void value_show_budget(const Budget *budget, char text[VALUE_TEXT_LIMIT]) {
    static_assert(sizeof MEASURES + MEASURE_KINDS * (sizeof(ShortText) + 1) < VALUE_TEXT_LIMIT,
                  "the longest budget fits");
    size_t size = 0;
    snprintf(text, VALUE_TEXT_LIMIT, "off");
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        if ((budget->measures >> measure & 1) != 0) {
            size += (size_t)snprintf(text + size, VALUE_TEXT_LIMIT - size, "%s%s/%s",
                                     size != 0 ? "+" : "", MEASURES[measure],
                                     value_show_size(budget->limits[measure]).text);
        }
    }
}
