// Reads a call's time limit, in any of its forms, and replaces it with a shorter one. Times are in
// nanoseconds. Use these only after a signal has struck the call, which proves its pointers good.
#pragma once

#include <stdint.h>
#include <time.h>

#include "os/call_shape.h"

// The kernel's struct io_uring_getevents_arg, which older headers lack.
typedef struct {
    uint64_t other_words[2];
    const struct timespec *limit;
} RingWait;

// Holds what a changed argument points to, since the program's own copy must stay as it is.
typedef struct {
    struct timespec limit;
    RingWait ring_wait;
} LimitRoom;

uint64_t time_limit_from(struct timespec limit);

// The limit in a call's arguments, for which call_shape_has_timeout is true.
uint64_t time_limit_read(CallShape shape, const long arguments[CALL_ARGUMENT_COUNT]);
void time_limit_write(CallShape shape, long arguments[CALL_ARGUMENT_COUNT], uint64_t limit,
                      LimitRoom *room);

// The limit that a call's socket has of its own, or 0 if there is none or ppoll cannot wait for it.
uint64_t time_limit_of_socket(CallShape shape, const long arguments[CALL_ARGUMENT_COUNT]);

// The error with which a system call reports that its socket's limit has passed.
int time_limit_socket_error(long number);

// The time from now until `deadline` on the monotonic clock, or 0 if that has passed.
uint64_t time_limit_left(uint64_t deadline);
