// The time, in nanoseconds. Each gives 0 where a sandbox forbids asking.
#pragma once

#include <stdint.h>
#include <time.h>

// Takes the vDSO's clock_gettime, which needs no system call. Calling libc's by name could reach
// another preload's wrapper, such as faketime's, which allocates.
typedef int ClockReader(clockid_t clock, struct timespec *now);
void clock_read_through(ClockReader *function);

uint64_t clock_monotonic(void);
uint64_t clock_since_1970(void);

// The processor time that a process has used; 0 too if it is gone.
uint64_t clock_time_used_by(int pid);
