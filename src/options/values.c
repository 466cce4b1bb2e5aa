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

// A shortened id is refused, since it would quietly guard nothing.
static bool parse_guard_site(Span text, GuardChoice *guard) {
    span_take(&text, "0x");
    if (guard->site_count == GUARD_SITE_LIMIT || text.size != SITE_ID_DIGITS) {
        return false;
    }
    uint64_t *site = &guard->sites[guard->site_count++];
    return span_take_number(&text, 16, site) && text.size == 0;
}

static bool has_size_bounds(const GuardChoice *guard) {
    return guard->smallest != 0 || guard->largest != UINT64_MAX;
}

static bool parse_guard_size(Span text, GuardChoice *guard) {
    bool is_range = memchr(text.start, '-', text.size) != NULL;
    Span low = span_take_until(&text, '-');
    Span high = is_range ? text : low;
    return low.size + high.size != 0 && !has_size_bounds(guard) &&
           (low.size == 0 || value_parse_size(low, &guard->smallest)) &&
           (high.size == 0 || value_parse_size(high, &guard->largest)) &&
           guard->smallest <= guard->largest;
}

static bool parse_guard_condition(Span text, GuardChoice *guard) {
    if (span_take(&text, "site/")) {
        return parse_guard_site(text, guard);
    }
    if (span_take(&text, "size/")) {
        return parse_guard_size(text, guard);
    }
    if (span_take(&text, "sample/")) {
        return guard->one_in == 1 && value_parse_count(text, &guard->one_in) && guard->one_in != 0;
    }
    return span_is(text, "all");
}

bool value_parse_guard(Span text, GuardChoice *guard) {
    *guard = (GuardChoice){.largest = UINT64_MAX, .one_in = 1};
    if (value_parse_switch(text, &guard->enabled)) {
        return true;
    }
    guard->enabled = true;
    do {
        if (!parse_guard_condition(span_take_until(&text, '+'), guard)) {
            return false;
        }
    } while (text.size != 0);
    return true;
}

void value_show_guard(const GuardChoice *guard, char text[VALUE_TEXT_LIMIT]) {
    static_assert(GUARD_SITE_LIMIT * (sizeof "site/" + SITE_ID_DIGITS) + 4 * sizeof(ShortText) <
                      VALUE_TEXT_LIMIT,
                  "the longest choice fits");
    char *at = text;
    char *end = text + VALUE_TEXT_LIMIT;
    for (size_t i = 0; i < guard->site_count; i++) {
        at += snprintf(at, (size_t)(end - at), "site/%016" PRIx64 "+", guard->sites[i]);
    }
    if (guard->smallest == guard->largest) {
        at += snprintf(at, (size_t)(end - at), "size/%s+", value_show_size(guard->smallest).text);
    } else if (has_size_bounds(guard)) {
        ShortText largest = value_show_size(guard->largest);
        at += snprintf(at, (size_t)(end - at), "size/%s-%s+", value_show_size(guard->smallest).text,
                       guard->largest != UINT64_MAX ? largest.text : "");
    }
    if (guard->one_in != 1) {
        at += snprintf(at, (size_t)(end - at), "sample/%" PRIu64 "+", guard->one_in);
    }
    if (at == text) {
        snprintf(text, VALUE_TEXT_LIMIT, "%s", guard->enabled ? "all" : "off");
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
