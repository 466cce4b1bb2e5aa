// syscall() and prctl(): the way to seccomp, and a way round the other wrappers. Both are variadic
// in libc's headers, which are left out here; whole words are passed the same either way.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "interpose.h"
#include "mapping_calls.h"
#include "os/blocking_call.h"
#include "os/pages.h"
#include "process/confinement.h"
#include "process/ending.h"
#include "process/forking.h"
#include "process/launching.h"
#include "process/memory_locks.h"

#define LANDLOCK_RESTRICT_SELF 446 // on every architecture; older headers lack it
#define CLONE3 435                 // likewise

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
    confinement_after_seccomp(result == 0, is_strict ? NULL : (const struct sock_fprog *)b, 0);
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
                                  (const struct sock_fprog *)filter, (unsigned long)flags);
    }
    return result;
}

// False unless this is a call that makes a process.
static bool read_clone_flags(long number, long first, unsigned long *flags) {
    *flags = 0;
#ifdef SYS_fork
    if (number == SYS_fork) {
        return true;
    }
#endif
    bool is_clone3 = number == CLONE3 && pages_readable((uintptr_t)first);
    *flags = is_clone3 ? *(const uint64_t *)first : (unsigned long)first;
    return is_clone3 || number == SYS_clone;
}

SLOW_PATH static long call_fork(unsigned long flags, long number, long a, long b, long c, long d,
                                long e) {
    forking_prepare_bare(flags);
    long child = next_syscall()(number, a, b, c, d, e, 0);
    (child == 0 ? forking_begin_child : forking_resume_parent)();
    return child;
}

static int next_exec(const Launch *launch) {
    long path = (long)launch->path;
    long arguments = (long)launch->arguments;
    long environment = (long)launch->environment;
    return (int)(launch->directory == AT_FDCWD && launch->flags == 0
                     ? next_syscall()(SYS_execve, path, arguments, environment, 0, 0, 0)
                     : next_syscall()(SYS_execveat, launch->directory, path, arguments, environment,
                                      launch->flags, 0));
}

SLOW_PATH static long call_exec(long directory, long path, long arguments, long environment,
                                long flags) {
    return launching_exec(&(Launch){(int)directory, (const char *)path, FIND_BY_PATH,
                                    (char **)arguments, (char **)environment, (int)flags},
                          next_exec);
}

SLOW_PATH static long call_blocking(long number, long a, long b, long c, long d, long e, long f) {
    LibcCall call = {(void *)next_syscall(), .takes_number = true, number, {a, b, c, d, e, f}};
    return blocking_call_make(&call, call_shape_of(number, call.arguments));
}

SLOW_PATH static long call_mapping(long number, long a, long b, long c, long d, long e, long f) {
    return mapping_calls_make(next_syscall(), number, (const long[]){a, b, c, d, e, f}, CALLER);
}

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    unsigned long flags;
    if (read_clone_flags(number, a, &flags)) {
        confinement_before_clone(flags);
        if ((flags & CLONE_VM) == 0) {
            return call_fork(flags, number, a, b, c, d, e);
        }
    }
    switch (number) {
    case SYS_seccomp:
        return call_seccomp((unsigned)a, (unsigned)b, c);
    case SYS_prctl:
        if ((int)a == PR_SET_SECCOMP) {
            return wrap_prctl(PR_SET_SECCOMP, b, c, d, e);
        }
        break;
    case SYS_execve:
        return call_exec(AT_FDCWD, a, b, c, 0);
    case SYS_execveat:
        return call_exec(a, b, c, d, e);
    case SYS_exit_group:
        a = ending_by_exit((int)a, 0);
        break;
    case SYS_mmap:
    case SYS_munmap:
    case SYS_mremap:
    case SYS_brk:
        return call_mapping(number, a, b, c, d, e, f);
    case SYS_mlockall:
        return memory_locks_lock_all((int)a);
    case SYS_munlockall:
        return memory_locks_unlock_all();
    case SYS_chroot:
    case SYS_pivot_root:
        confinement_prepare();
        break;
    case SYS_unshare:
        confinement_before_namespaces((unsigned)a);
        break;
    case SYS_setns:
        confinement_before_namespaces((int)b != 0 ? (unsigned)b : ~0U);
        break;
    case LANDLOCK_RESTRICT_SELF: // it can bar files and abstract sockets alike
        confinement_before_namespaces(CLONE_NEWNS);
        break;
    default:
        break;
    }
    // Other calls get a jump, since some return on another stack.
    return (call_may_block(number) ? call_blocking : next_syscall())(number, a, b, c, d, e, f);
}
