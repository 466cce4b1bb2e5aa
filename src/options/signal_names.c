#include "options/signal_names.h"

#include <signal.h>

#include "base/compiler.h"

#define NAME(signal) [signal] = #signal

static const char NAMES[][sizeof "SIGSTKFLT"] = {
    NAME(SIGHUP),  NAME(SIGINT),    NAME(SIGQUIT), NAME(SIGILL),    NAME(SIGTRAP), NAME(SIGABRT),
    NAME(SIGBUS),  NAME(SIGFPE),    NAME(SIGKILL), NAME(SIGUSR1),   NAME(SIGSEGV), NAME(SIGUSR2),
    NAME(SIGPIPE), NAME(SIGALRM),   NAME(SIGTERM), NAME(SIGSTKFLT), NAME(SIGCHLD), NAME(SIGCONT),
    NAME(SIGSTOP), NAME(SIGTSTP),   NAME(SIGTTIN), NAME(SIGTTOU),   NAME(SIGURG),  NAME(SIGXCPU),
    NAME(SIGXFSZ), NAME(SIGVTALRM), NAME(SIGPROF), NAME(SIGWINCH),  NAME(SIGIO),   NAME(SIGPWR),
    NAME(SIGSYS),
};

// SIGRTMIN and SIGRTMAX are calls into libc. These are fixed, so that the command agrees with the
// library.
#define FIRST_REAL_TIME 34
#define LAST_REAL_TIME 64

const char *signal_name(uint64_t number) {
    return number != 0 && number < COUNT_OF(NAMES) ? NAMES[number] : NULL;
}

static bool parse_distance(Span text, const char *sign, uint64_t *distance) {
    *distance = 0;
    return text.size == 0 || (span_take(&text, sign) && span_take_number(&text, 10, distance) &&
                              text.size == 0 && *distance <= LAST_REAL_TIME - FIRST_REAL_TIME);
}

bool signal_parse(Span text, uint64_t *number) {
    span_take(&text, "SIG");
    for (*number = 1; *number < COUNT_OF(NAMES); ++*number) {
        if (span_is(text, NAMES[*number] + sizeof "SIG" - 1)) {
            return true;
        }
    }
    bool from_first = span_take(&text, "RTMIN");
    if (from_first || span_take(&text, "RTMAX")) {
        uint64_t distance;
        bool is_valid = parse_distance(text, from_first ? "+" : "-", &distance);
        *number = from_first ? FIRST_REAL_TIME + distance : LAST_REAL_TIME - distance;
        return is_valid;
    }
    return span_take_number(&text, 10, number) && text.size == 0 && *number <= LAST_REAL_TIME;
}
