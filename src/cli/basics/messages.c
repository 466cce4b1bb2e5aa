#include "cli/basics/messages.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "os/clock.h"
#include "snapshot/buffer.h"

#define MESSAGE_LIMIT 10000 // room for two paths and a sentence
#define PROGRESS_DELAY (500 * MILLISECOND)
#define PROGRESS_PERIOD (100 * MILLISECOND)
#define FULL_BAR "####################"
#define BAR_WIDTH ((int)sizeof FULL_BAR - 1)
#define ERASE_LINE "\r\033[K"

static int failure_status = STATUS_TROUBLE;
static uint64_t progress_due;
static bool progress_is_drawn;

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list arguments) {
    char message[MESSAGE_LIMIT];
    vsnprintf(message, sizeof message, format, arguments);
    Arena arena = {0};
    Buffer line = {.arena = &arena};
    buffer_append_escaped(&line, message);
    progress_clear();
    fprintf(stderr, "puddle: %s\n", line.bytes != NULL ? line.bytes : "out of memory");
    arena_release(&arena);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void say_complaint(const char *message, void *context) {
    (void)context;
    say("%s", message);
}

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    exit(failure_status);
}

void die_of_complaint(const char *message, void *) {
    die("%s", message);
}

void die_with_status(int status) {
    failure_status = status;
}

void *must(void *memory) {
    if (memory == NULL) {
        die("out of memory");
    }
    return memory;
}

void must_be_whole(const Arena *arena) {
    if (arena->exhausted) {
        die("out of memory");
    }
}

static bool is_capable_terminal(FILE *stream) {
    const char *terminal = getenv("TERM");
    return terminal != NULL && strcmp(terminal, "dumb") != 0 && isatty(fileno(stream));
}

void progress_show(const char *activity, size_t done, size_t total) {
    uint64_t now = clock_monotonic();
    if (progress_due == 0) {
        progress_due = now + PROGRESS_DELAY;
    }
    if (now < progress_due) {
        return;
    }
    progress_due = now + PROGRESS_PERIOD;
    if (is_capable_terminal(stderr)) {
        int filled = (int)((size_t)BAR_WIDTH * MIN(done, total) / MAX(total, 1));
        fprintf(stderr, ERASE_LINE "puddle: %s: %zu of %zu [%-*.*s]", activity, done, total,
                BAR_WIDTH, filled, FULL_BAR);
        progress_is_drawn = true;
    }
}

void progress_clear(void) {
    if (progress_is_drawn) {
        fputs(ERASE_LINE, stderr);
        progress_is_drawn = false;
    }
}

void progress_disable(void) {
    progress_due = UINT64_MAX;
}

bool colour_wanted(Colour choice, FILE *stream) {
    if (choice != COLOUR_AUTO) {
        return choice == COLOUR_ALWAYS;
    }
    const char *refusal = getenv("NO_COLOR");
    return (refusal == NULL || refusal[0] == '\0') && is_capable_terminal(stream);
}
