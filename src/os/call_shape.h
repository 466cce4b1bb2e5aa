// What must be known of a call to take it up again after a signal: its time limit and its bytes.
#pragma once

#include <poll.h>
#include <stdint.h>

#include "os/signal_frame.h"

// The form of a call's time limit, if that counts from the start of the call.
typedef enum : uint8_t {
    TIMEOUT_NONE,
    TIMEOUT_MILLISECONDS,
    TIMEOUT_MICROSECONDS,
    TIMEOUT_TIMESPEC,
    TIMEOUT_SLEEP,     // a timespec, and then a place for what is left of it, which may be the same
    TIMEOUT_TIMEVAL,   // which the call counts down
    TIMEOUT_RING_WAIT, // a timespec that the argument of io_uring_enter points to
    TIMEOUT_TO_RECEIVE, // the socket's own
    TIMEOUT_TO_SEND,
} TimeoutForm;

// Where the bytes are, for a call that a signal may leave half done.
typedef enum : uint8_t {
    PAYLOAD_NONE,
    PAYLOAD_BYTES,   // (descriptor, bytes, size)
    PAYLOAD_PIECES,  // (descriptor, iovecs, count)
    PAYLOAD_MESSAGE, // (descriptor, msghdr)
    PAYLOAD_RANDOM,  // (bytes, size)
    PAYLOAD_FILE,    // (descriptor, source, offset, size)
} PayloadForm;

typedef struct {
    TimeoutForm timeout;
    uint8_t timeout_argument;
    PayloadForm payload;
    bool may_block;
    bool waits_for_all; // it has MSG_WAITALL
} CallShape;

// The shape of a system call. libc's function of the same name has it too, except for select and
// ppoll: the kernel counts their limits down in place, so as system calls they have none.
CallShape call_shape_of(long number, const long arguments[CALL_ARGUMENT_COUNT]);

#define CALL_SHAPE_OF_PPOLL ((CallShape){TIMEOUT_TIMESPEC, .timeout_argument = 2})

// True if, when a signal cuts this call short, the kernel keeps its deadline for restart_syscall.
bool call_keeps_deadline(long number);

static inline bool call_may_block(long number) {
    static const long no_arguments[CALL_ARGUMENT_COUNT];
    return call_shape_of(number, no_arguments).may_block;
}

static inline bool call_shape_is_on_socket(CallShape shape) {
    return shape.timeout == TIMEOUT_TO_RECEIVE || shape.timeout == TIMEOUT_TO_SEND;
}

// What a call on a socket waits for.
static inline struct pollfd call_shape_socket_event(CallShape shape,
                                                    const long arguments[CALL_ARGUMENT_COUNT]) {
    return (struct pollfd){(int)arguments[0], shape.timeout == TIMEOUT_TO_SEND ? POLLOUT : POLLIN,
                           0};
}

// True if the arguments hold a time limit, which would start afresh if the call were made again.
static inline bool call_shape_has_timeout(CallShape shape,
                                          const long arguments[CALL_ARGUMENT_COUNT]) {
    long timeout = arguments[shape.timeout_argument];
    return shape.timeout == TIMEOUT_MILLISECONDS
               ? (int)timeout > 0
               : shape.timeout != TIMEOUT_NONE && !call_shape_is_on_socket(shape) && timeout != 0;
}
