// syscall() and prctl(): the way to seccomp, and a way round the other wrappers. Both are variadic
// in libc's headers, which are left out here; whole words are passed the same either way.
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "interpose.h"
#include "os/pages.h"
#include "process/confinement.h"
#include "process/ending.h"
#include "process/forking.h"

#define LANDLOCK_RESTRICT_SELF 446 // on every architecture; older headers lack it
#define CLONE3 435                 // likewise

typedef long SystemCall(long number, long a, long b, long c, long d, long e, long f);
EXPORT SystemCall wrap_syscall __asm__("syscall");
EXPORT int wrap_prctl(int option, long a, long b, long c, long d) __asm__("prctl");

static SystemCall *next_syscall(void) {
    static void *remembered;
    return (SystemCall *)next_definition(&remembered, "syscall");
}

int wrap_prctl(int option, long a, long b, long c, long d) {
    static void *remembered;
    typeof(wrap_prctl) *next = (typeof(next))next_definition(&remembered, "prctl");
    bool is_strict = a == SECCOMP_MODE_STRICT;
    // Libraries probe for seccomp with no filter, which is bound to fail.
    if (option != PR_SET_SECCOMP || (!is_strict && b == 0)) {
        return next(option, a, b, c, d);
    }
    confinement_before_seccomp();
    int result = next(option, a, b, c, d);
    confinement_after_seccomp(result == 0, is_strict ? NULL : (const struct sock_fprog *)b);
    return result;
}

SLOW_PATH static long call_seccomp(long operation, long flags, long filter) {
    bool confines = (operation == SECCOMP_SET_MODE_STRICT && flags == 0) ||
                    (operation == SECCOMP_SET_MODE_FILTER && filter != 0);
    if (confines) {
        confinement_before_seccomp();
    }
    long result = next_syscall()(SYS_seccomp, operation, flags, filter, 0, 0, 0);
    // A positive result is a listener's descriptor, or else the thread that stood in the way.
    bool has_listener = (flags & (long)SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0;
    if (confines) {
        confinement_after_seccomp(result == 0 || (result > 0 && has_listener),
                                  (const struct sock_fprog *)filter);
    }
    return result;
}

static bool copies_memory(long number, long first) {
#ifdef SYS_fork
    if (number == SYS_fork) {
        return true;
    }
#endif
    return (number == SYS_clone && (first & CLONE_VM) == 0) ||
           (number == CLONE3 && pages_readable((uintptr_t)first) &&
            (*(const uint64_t *)first & CLONE_VM) == 0);
}

SLOW_PATH static long call_fork(long number, long a, long b, long c, long d, long e) {
    long child = next_syscall()(number, a, b, c, d, e, 0);
    if (child == 0) {
        forking_begin_bare_child();
    }
    return child;
}

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_seccomp) {
        return call_seccomp((unsigned)a, (unsigned)b, c);
    }
    if (number == SYS_prctl && (int)a == PR_SET_SECCOMP) {
        return wrap_prctl(PR_SET_SECCOMP, b, c, d, e);
    }
    if (copies_memory(number, a)) {
        return call_fork(number, a, b, c, d, e);
    }
    if (number == SYS_exit_group) {
        a = ending_by_exit((int)a, 0);
    } else if (number == SYS_chroot || number == SYS_pivot_root ||
               number == LANDLOCK_RESTRICT_SELF) {
        confinement_prepare();
    }
    return next_syscall()(number, a, b, c, d, e, f);
}
