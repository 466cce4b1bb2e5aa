#include "os/clock.h"

#include <time.h>

#include "base/numbers.h"
#include "os/sandbox.h"
#include "os/system_call.h"

static ClockReader *reader;

void clock_read_through(ClockReader *function) {
    reader = function;
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now = {0};
    // The reader may itself make the system call, which a sandbox has to be asked about.
    if (reader != NULL && !sandbox_is_active()) {
        reader(clock, &now);
    } else {
        SYSTEM_CALL(SYS_clock_gettime, clock, &now);
    }
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_monotonic(void) {
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t clock_since_1970(void) {
    return read_clock(CLOCK_REALTIME);
}

uint64_t clock_time_used_by(int pid) {
    const unsigned scheduler_time = 2; // the kernel's CPUCLOCK_SCHED, which no header gives
    // A filter that cannot be read may allow only the usual clocks.
    return sandbox_is_inherited() ? 0
                                  : read_clock((clockid_t)(~(unsigned)pid << 3 | scheduler_time));
}
