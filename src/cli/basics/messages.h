// What the command says on stderr about its own work. Messages may quote paths and names that came
// from anywhere, so they are escaped whole.
#pragma once

#include <stdio.h>

#include "base/compiler.h"
#include "os/arena.h"

// Exit statuses, as diff(1) has them.
enum { STATUS_OVER_THRESHOLD = 1, STATUS_TROUBLE = 2 };

// Prints "puddle: " and a line.
void say(const char *format, ...) PRINTF_LIKE(1);

// The same, in the shape that the option and suppression parsers call.
void say_complaint(const char *message, void *context);

// Says why, and exits with STATUS_TROUBLE or the status set below.
[[noreturn]] void die(const char *format, ...) PRINTF_LIKE(1);
void die_with_status(int status);

// Does what `die` does, in the shape that the option parser calls.
[[noreturn]] void die_of_complaint(const char *message, void *context);

// Returns `memory`, or dies if it is NULL.
void *must(void *memory) __attribute__((returns_nonnull));

// Dies if anything built in `arena` lacks a part.
void must_be_whole(const Arena *arena);

// A line that is redrawn in place, on a terminal only, once the work has lasted half a second.
void progress_show(const char *activity, size_t done, size_t total);
void progress_clear(void);
void progress_disable(void);

typedef enum { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER } Colour;

bool colour_wanted(Colour choice, FILE *stream);
