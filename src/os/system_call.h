// The one door to the kernel. Calls go straight in: another preload may have wrapped libc's, and
// errno belongs to the program. A call that the program's seccomp filter would not allow is never
// made, and fails with EPERM.
#pragma once

#include <errno.h>
#include <sys/syscall.h>

// Debian 11's headers lack it. Calls this new have one number on every architecture.
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

// Returns the kernel's result: a negated errno value on failure.
long system_call_with(long number, const long arguments[6]);

#define SYSTEM_CALL_SIX(number, a, b, c, d, e, f, ...)                                             \
    system_call_with(                                                                              \
        number, (const long[6]){(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)})
#define SYSTEM_CALL(...) SYSTEM_CALL_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

// False if the program's filter refuses this call, judged with zeros for arguments.
bool system_call_allowed(long number);

static inline bool system_call_failed(long result) {
    return result < 0 && result > -4096;
}
