#include "os/call_shape.h"

#include <linux/futex.h>
#include <sys/socket.h>
#include <time.h>

#include "os/system_call.h"

// Older headers lack these. Calls this new have one number on every architecture.
#define IO_URING_ENTER 426
#define IO_URING_HAS_WAIT (1U << 3)    // IORING_ENTER_EXT_ARG
#define IO_URING_OTHER_WAITS (3U << 5) // IORING_ENTER_ABS_TIMER and IORING_ENTER_EXT_ARG_REG
#define EPOLL_PWAIT2 441
#define FUTEX_WAITV_CALL 449

static CallShape timed(TimeoutForm form, uint8_t argument) {
    return (CallShape){.may_block = true, .timeout = form, .timeout_argument = argument};
}

static CallShape receiving(PayloadForm payload, long flags) {
    return (CallShape){.may_block = true,
                       .timeout = TIMEOUT_TO_RECEIVE,
                       .payload = payload,
                       .waits_for_all = (flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL};
}

static CallShape sending(PayloadForm payload) {
    return (CallShape){.may_block = true, .timeout = TIMEOUT_TO_SEND, .payload = payload};
}

CallShape call_shape_of(long number, const long arguments[CALL_ARGUMENT_COUNT]) {
    switch (number) {
#ifdef SYS_poll
    case SYS_poll:
        return timed(TIMEOUT_MILLISECONDS, 2);
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return timed(TIMEOUT_MILLISECONDS, 3);
    case SYS_rt_sigtimedwait:
        return timed(TIMEOUT_TIMESPEC, 2);
    case EPOLL_PWAIT2:
    case SYS_semtimedop:
        return timed(TIMEOUT_TIMESPEC, 3);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return timed(TIMEOUT_TIMESPEC, 4);
    case SYS_futex:
        return timed(
            (arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ? TIMEOUT_TIMESPEC : TIMEOUT_NONE, 3);
    case SYS_nanosleep:
        return timed(TIMEOUT_SLEEP, 0);
    case SYS_clock_nanosleep:
        return timed((arguments[1] & TIMER_ABSTIME) == 0 ? TIMEOUT_SLEEP : TIMEOUT_NONE, 2);
    case IO_URING_ENTER:
        return timed((arguments[3] & (IO_URING_HAS_WAIT | IO_URING_OTHER_WAITS)) ==
                             IO_URING_HAS_WAIT
                         ? TIMEOUT_RING_WAIT
                         : TIMEOUT_NONE,
                     4);
    case SYS_accept:
    case SYS_accept4:
    case SYS_recvmmsg:
        return receiving(PAYLOAD_NONE, 0);
    case SYS_read:
        return receiving(PAYLOAD_BYTES, 0);
    case SYS_readv:
        return receiving(PAYLOAD_PIECES, 0);
    case SYS_recvfrom:
        return receiving(PAYLOAD_BYTES, arguments[3]);
    case SYS_recvmsg:
        return receiving(PAYLOAD_MESSAGE, arguments[2]);
    case SYS_connect:
    case SYS_sendmmsg:
        return sending(PAYLOAD_NONE);
    case SYS_write:
    case SYS_sendto:
        return sending(PAYLOAD_BYTES);
    case SYS_writev:
        return sending(PAYLOAD_PIECES);
    case SYS_sendmsg:
        return sending(PAYLOAD_MESSAGE);
    case SYS_sendfile:
        return sending(PAYLOAD_FILE);
    case SYS_getrandom:
        return (CallShape){.may_block = true, .payload = PAYLOAD_RANDOM};
#ifdef SYS_select
    case SYS_select:
    case SYS_pause:
#endif
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_rt_sigsuspend:
    case SYS_semop:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case FUTEX_WAITV_CALL:
        return timed(TIMEOUT_NONE, 0);
    default:
        return (CallShape){0};
    }
}

bool call_keeps_deadline(long number) {
#ifdef SYS_poll
    if (number == SYS_poll) {
        return true;
    }
#endif
    return number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_futex;
}
