// Flags that several subcommands share, and the reading of their values.
#pragma once

#include <argp.h>
#include <stdint.h>

#include "cli/basics/messages.h"
#include "cli/formats/formats.h"
#include "cli/names/namer.h"
#include "suppress/suppressions.h"
#include "text/text.h"

// Keys for flags without a letter start here, in each argp table.
#define FIRST_LONG_KEY 256

// --symbols. Its input is a Namer.
extern const struct argp SYMBOLS_FLAGS;

// How to show something.
typedef struct {
    Namer namer;
    const char *format_name; // in lower case
    Format *format;          // NULL for those that the command writes itself
    const char *output;
    Measure measure;
    bool has_chosen_measure;
    bool is_diff;
    Colour colour;
    TextStyle style;
} Display;

// --output, --measure and the like, and --symbols. Its input is a Display.
extern const struct argp DISPLAY_FLAGS;

// Takes one of `choices`, which are joined by '|'.
void display_set_format(Display *display, struct argp_state *state, const char *choices,
                        const char *name);

// Names all frames, and writes in the format of that module. Says why if it cannot.
bool display_write_format(Display *display, Snapshot *snapshot, Snapshot *before,
                          Snapshot *const *processes, size_t process_count);

// These end the command with a usage error if the value is bad.
uint64_t flag_size(struct argp_state *state, const char *value);
uint64_t flag_interval(struct argp_state *state, const char *value);

// Adds the rules of a file, or dies saying what is wrong with it.
void flag_suppressions(Suppressions *set, const char *path);

// Handles argp's keys for exactly `count` operands.
error_t take_operands(int key, char *value, struct argp_state *state, const char **operands,
                      unsigned count);
