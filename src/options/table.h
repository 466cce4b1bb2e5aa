// The table of options: each one's key, type, limits, default and help.
#pragma once

#include "options/options.h"

typedef enum {
    OPTION_SWITCH, // bool
    OPTION_CHOICE, // an enum, whose values `value_name` lists in order
    OPTION_COUNT,  // uint64_t, like the next four. If `least` is 0, "off" is 0
    OPTION_ALIGNMENT,
    OPTION_SIZE,
    OPTION_INTERVAL,
    OPTION_SIGNAL,
    OPTION_TEXT,  // const char *, to the `most` + 1 bytes at `storage`
    OPTION_PATHS, // a text to which each value adds a line; an empty value clears it
    OPTION_BLOCKS,
    OPTION_BUDGET,
} OptionType;

typedef struct {
    OptionInfo info;
    OptionType type;
    size_t field; // offsets in Options
    size_t storage;
    uint64_t least;
    uint64_t most;
} OptionRow;

// The row at `index`, or NULL past the table's end.
const OptionRow *option_row(size_t index);
