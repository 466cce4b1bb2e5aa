// mmap and its relatives as they arrive through syscall().
#pragma once

#include "trace/walk.h"

typedef long SystemCall(long number, long a, long b, long c, long d, long e, long f);

// `number` is that of mmap, munmap, mremap or brk. `next` makes the call.
long mapping_calls_make(SystemCall *next, long number, const long arguments[6], Caller caller);
