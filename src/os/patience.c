#include "os/patience.h"

#include <stdio.h>
#include <string.h>

#include "base/compiler.h"
#include "base/parse.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signals.h"

#define SHORTENING 20
#define STOP_REQUESTS                                                                              \
    (signal_bit(SIGHUP) | signal_bit(SIGINT) | signal_bit(SIGQUIT) | signal_bit(SIGTERM))

static ZEROED_BY_FORK bool is_ending;

// A helper process has pending signals of its own, and so looks up the program's.
static SignalSet pending_for_program(void) {
    if (process_owns_memory()) {
        return signals_pending();
    }
    char path[32];
    char status[4096];
    snprintf(path, sizeof path, "/proc/%d/status", process_own_id());
    file_read_start(path, status, sizeof status);
    const char *cursor = strstr(status, "ShdPnd:\t");
    cursor = cursor != NULL ? cursor + strlen("ShdPnd:\t") : "";
    return parse_field(&cursor, 16);
}

bool patience_is_over(uint64_t waited, uint64_t limit) {
    uint64_t short_limit = limit / SHORTENING;
    return waited >= limit ||
           (waited >= short_limit &&
            (LOAD_RELAXED(is_ending) || (pending_for_program() & STOP_REQUESTS) != 0));
}

void patience_note_ending(int number) {
    if ((signal_bit(number) & STOP_REQUESTS) != 0) {
        STORE_RELAXED(is_ending, true);
    }
}
