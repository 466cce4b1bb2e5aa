// Calls that a signal cuts short, made so that they go on when the signal was Puddle's. A handler
// cannot arrange that alone: the kernel has by then overwritten part of the call, and does not say
// how long it has waited. So the call is made from here, and the handler only leaves word.
#pragma once

#include <stdint.h>

#include "os/call_shape.h"

// Any function of libc that takes and returns whole numbers and pointers. syscall() takes a number
// before its arguments.
typedef struct {
    void *function;
    bool takes_number;
    long number;
    long arguments[CALL_ARGUMENT_COUNT];
} LibcCall;

long blocking_call_make(LibcCall *call, CallShape shape);

// Sockets seldom have time limits, so transfers are timed only once the program has set one.
void blocking_calls_time_sockets(void);

// For handlers. True if a system call made at `sp` is part of the call that this thread is making.
bool blocking_call_is_at(uintptr_t sp);

// For handlers. Makes the call go on if it returns `result`: -EINTR or a count. 0 takes that back.
void blocking_call_excuse(long result);
