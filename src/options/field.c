#include "options/field.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "options/signal_names.h"

static_assert(sizeof(Mode) == sizeof(unsigned), "a choice is stored as an unsigned");

static bool set_choice(unsigned *field, const OptionRow *row, Span value) {
    int index = span_choose(value, row->info.value_name, '|');
    if (index >= 0) {
        *field = (unsigned)index;
    }
    return index >= 0;
}

// A handler could not catch these, or would hide a crash. glibc keeps 32 and 33 for its threads.
static bool can_ask_for_snapshot(uint64_t signal) {
    static const char refused[] = {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL, SIGFPE,
                                   SIGTRAP, SIGSYS,  SIGABRT, 32,     33};
    return memchr(refused, (int)signal, sizeof refused) == NULL;
}

static bool parse_number(OptionType type, Span value, uint64_t *number) {
    bool on;
    if (value_parse_switch(value, &on) && !on) {
        *number = 0;
        return true;
    }
    switch (type) {
    case OPTION_ALIGNMENT:
        return value_parse_count(value, number) && is_power_of_two(*number);
    case OPTION_SIZE:
        return value_parse_size(value, number);
    case OPTION_INTERVAL:
        return value_parse_interval(value, number);
    case OPTION_SIGNAL:
        return signal_parse(value, number) && can_ask_for_snapshot(*number);
    default:
        return value_parse_count(value, number);
    }
}

static bool set_text(const char **field, char *storage, size_t most, Span value, char quote) {
    size_t quotes = 0;
    for (size_t i = 0; i < value.size; i++) {
        quotes += value.start[i] == quote;
    }
    size_t size = value.size - quotes / 2;
    if (size == 0) {
        *field = "";
    } else if (size <= most) {
        *field = storage;
        for (; value.size != 0; span_skip(&value, value.start[0] == quote ? 2 : 1)) {
            *storage++ = value.start[0];
        }
        *storage = '\0';
    }
    return size <= most;
}

static bool add_path(const char **field, char *storage, size_t most, Span value, char quote) {
    size_t used = value.size != 0 && *field == storage ? strlen(storage) + 1 : 0;
    const char *added;
    // A line break would make two paths of one.
    if (used > most || memchr(value.start, '\n', value.size) != NULL ||
        !set_text(&added, storage + used, most - used, value, quote)) {
        return false;
    }
    if (used != 0) {
        storage[used - 1] = '\n';
    }
    *field = used != 0 ? storage : added;
    return true;
}

bool field_set(Options *options, const OptionRow *row, Span value, char quote) {
    void *field = (char *)options + row->field;
    union {
        bool on;
        uint64_t number;
        BlockChoice blocks;
        Budget budget;
    } parsed;
    bool is_valid;
    size_t size;
    switch (row->type) {
    case OPTION_CHOICE:
        return set_choice(field, row, value);
    case OPTION_TEXT:
        return set_text((const char **)field, (char *)options + row->storage, row->most, value,
                        quote);
    case OPTION_PATHS:
        return add_path((const char **)field, (char *)options + row->storage, row->most, value,
                        quote);
    case OPTION_SWITCH:
        is_valid = value_parse_switch(value, &parsed.on);
        size = sizeof parsed.on;
        break;
    case OPTION_BUDGET:
        is_valid = value_parse_budget(value, &parsed.budget);
        size = sizeof parsed.budget;
        break;
    case OPTION_BLOCKS:
        is_valid = value_parse_blocks(value, &parsed.blocks);
        size = sizeof parsed.blocks;
        break;
    default:
        is_valid = parse_number(row->type, value, &parsed.number) && parsed.number >= row->least &&
                   parsed.number <= row->most;
        size = sizeof parsed.number;
    }
    if (is_valid) {
        memcpy(field, &parsed, size);
    }
    return is_valid;
}

static const char *show_number(OptionType type, uint64_t number, char room[VALUE_TEXT_LIMIT]) {
    if (number == 0) {
        return "off";
    }
    if (type == OPTION_SIGNAL && signal_name(number) != NULL) {
        return signal_name(number);
    }
    if (type == OPTION_SIZE || type == OPTION_INTERVAL) {
        ShortText shown = (type == OPTION_SIZE ? value_show_size : value_show_interval)(number);
        memcpy(room, shown.text, sizeof shown.text);
    } else {
        snprintf(room, VALUE_TEXT_LIMIT, "%" PRIu64, number);
    }
    return room;
}

static const char *show_choice(const OptionRow *row, unsigned index, char room[VALUE_TEXT_LIMIT]) {
    Span choices = span_of(row->info.value_name);
    for (; index > 0; index--) {
        span_take_until(&choices, '|');
    }
    span_show(span_take_until(&choices, '|'), room, VALUE_TEXT_LIMIT);
    return room;
}

const char *field_show(const Options *options, const OptionRow *row, char room[VALUE_TEXT_LIMIT]) {
    const void *field = (const char *)options + row->field;
    switch (row->type) {
    case OPTION_SWITCH:
        return *(const bool *)field ? "on" : "off";
    case OPTION_CHOICE:
        return show_choice(row, *(const unsigned *)field, room);
    case OPTION_TEXT:
    case OPTION_PATHS:
        return *(const char *const *)field;
    case OPTION_BUDGET:
        value_show_budget(field, room);
        return room;
    case OPTION_BLOCKS:
        value_show_blocks(field, room);
        return room;
    default:
        return show_number(row->type, *(const uint64_t *)field, room);
    }
}

void field_explain(const OptionRow *row, char *phrase, size_t size) {
    switch (row->type) {
    case OPTION_SWITCH:
    case OPTION_CHOICE:
    case OPTION_ALIGNMENT:
        snprintf(phrase, size, "%s", row->info.value_name);
        break;
    case OPTION_COUNT:
        snprintf(phrase, size, "a number from %" PRIu64 " to %" PRIu64, row->least, row->most);
        break;
    case OPTION_SIZE:
        snprintf(phrase, size, "a whole number of bytes, K, M or G, up to %s",
                 value_show_size(row->most).text);
        break;
    case OPTION_INTERVAL:
        snprintf(phrase, size, "a whole number with a unit, such as 500ms, 10s or 5m, up to %s",
                 value_show_interval(row->most).text);
        break;
    case OPTION_SIGNAL:
        snprintf(phrase, size,
                 "a signal such as USR2 or RTMIN+3 that can be caught, is not a fault or ABRT, "
                 "and is not 32 or 33");
        break;
    case OPTION_TEXT:
        snprintf(phrase, size, "at most %" PRIu64 " bytes", row->most);
        break;
    case OPTION_PATHS:
        snprintf(phrase, size, "paths without line breaks, of at most %" PRIu64 " bytes in all",
                 row->most);
        break;
    case OPTION_BUDGET:
        snprintf(phrase, size,
                 "off, or limits such as peak/100M joined with +, for live, peak, calls, temporary "
                 "or allocated");
        break;
    case OPTION_BLOCKS:
        snprintf(phrase, size,
                 "off, all, or these joined with +: site/ID (16 hex digits; up to %d sites), "
                 "size/N or size/MIN-MAX, sample/N, nth/N or nth/FIRST-LAST",
                 CHOICE_SITE_LIMIT);
        break;
    }
}
