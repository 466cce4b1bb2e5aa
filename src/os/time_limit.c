#include "os/time_limit.h"

#include <sys/socket.h>

#include "base/numbers.h"
#include "os/clock.h"
#include "os/system_call.h"

#define LONGEST_SECONDS UINT32_MAX // longer limits are as good as none

uint64_t time_limit_from(struct timespec limit) {
    return MIN((uint64_t)limit.tv_sec, LONGEST_SECONDS) * SECOND + (uint64_t)limit.tv_nsec;
}

uint64_t time_limit_read(CallShape shape, const long arguments[CALL_ARGUMENT_COUNT]) {
    long argument = arguments[shape.timeout_argument];
    switch (shape.timeout) {
    case TIMEOUT_MILLISECONDS:
        return (uint32_t)argument * MILLISECOND;
    case TIMEOUT_MICROSECONDS:
        return (uint32_t)argument * MICROSECOND;
    case TIMEOUT_RING_WAIT: {
        const struct timespec *limit = ((const RingWait *)argument)->limit;
        return limit != NULL ? time_limit_from(*limit) : LONGEST_SECONDS * SECOND;
    }
    default:
        return time_limit_from(*(const struct timespec *)argument);
    }
}

// Rounding up keeps a call from ending early.
static long in_units(uint64_t limit, uint64_t unit) {
    return (long)((limit + unit - 1) / unit);
}

void time_limit_write(CallShape shape, long arguments[CALL_ARGUMENT_COUNT], uint64_t limit,
                      LimitRoom *room) {
    long *argument = &arguments[shape.timeout_argument];
    room->limit = (struct timespec){(time_t)(limit / SECOND), (long)(limit % SECOND)};
    switch (shape.timeout) {
    case TIMEOUT_MILLISECONDS:
        *argument = in_units(limit, MILLISECOND);
        break;
    case TIMEOUT_MICROSECONDS:
        *argument = in_units(limit, MICROSECOND);
        break;
    case TIMEOUT_TIMEVAL:
        *(struct timeval *)*argument =
            (struct timeval){room->limit.tv_sec, in_units(limit % SECOND, MICROSECOND)};
        break;
    case TIMEOUT_RING_WAIT:
        room->ring_wait = *(const RingWait *)*argument;
        room->ring_wait.limit = room->ring_wait.limit != NULL ? &room->limit : NULL;
        *argument = (long)&room->ring_wait;
        break;
    default:
        *argument = (long)&room->limit;
    }
}

uint64_t time_limit_of_socket(CallShape shape, const long arguments[CALL_ARGUMENT_COUNT]) {
    struct timeval limit = {0};
    socklen_t size = sizeof limit;
    if (system_call_allowed(SYS_ppoll)) {
        SYSTEM_CALL(SYS_getsockopt, arguments[0], SOL_SOCKET,
                    shape.timeout == TIMEOUT_TO_SEND ? SO_SNDTIMEO : SO_RCVTIMEO, &limit, &size);
    }
    return time_limit_from((struct timespec){limit.tv_sec, limit.tv_usec * (long)MICROSECOND});
}

int time_limit_socket_error(long number) {
    return number == SYS_connect ? EINPROGRESS : EAGAIN;
}

uint64_t time_limit_left(uint64_t deadline) {
    uint64_t now = clock_monotonic();
    return deadline - MIN(deadline, now);
}
