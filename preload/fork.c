// The ways to make a process with a copy of this one's heap.
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "interpose.h"
#include "lifetime.h"
#include "process/confinement.h"
#include "process/ending.h"
#include "process/forking.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

typedef void Handler(void);

EXPORTED(int __register_atfork(Handler *prepare, Handler *parent, Handler *child, void *module)) {
    register_fork_handlers();
    return NEXT(__register_atfork)(prepare, parent, child, module);
}

// The handlers are given no module, so they stay registered while the process exits.
void register_fork_handlers(void) {
    static bool is_registered;
    if (!__atomic_exchange_n(&is_registered, true, __ATOMIC_RELAXED)) {
        NEXT(__register_atfork)(forking_prepare, forking_resume_parent, forking_begin_child, NULL);
    }
}

EXPORT int daemon(int keeps_directory, int keeps_streams) {
    forking_before_daemon();
    int result = NEXT(daemon)(keeps_directory, keeps_streams);
    forking_after_daemon();
    return result;
}

#if !__GLIBC_PREREQ(2, 34)
EXPORT pid_t _Fork(void);
#endif

EXPORT pid_t _Fork(void) {
    if (NEXT(_Fork) == NULL) { // before glibc 2.34, where a program alone would fall back on fork
        return NEXT(fork)();
    }
    forking_prepare_bare(0);
    pid_t child = NEXT(_Fork)();
    (child == 0 ? forking_begin_child : forking_resume_parent)();
    return child;
}

typedef struct {
    int (*function)(void *);
    void *argument;
} Task;

// When the function returns, libc ends the child by a bare system call.
static int begin_clone(void *context) {
    const Task *task = context;
    forking_begin_child();
    return ending_by_exit(task->function(task->argument), 0);
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    va_list rest;
    va_start(rest, argument);
    void *parent_id = va_arg(rest, void *);
    void *tls = va_arg(rest, void *);
    void *child_id = va_arg(rest, void *);
    va_end(rest);
    Task task = {function, argument};
    bool copies = function != NULL && (flags & (CLONE_VM | CLONE_SETTLS)) == 0;
    confinement_before_clone((unsigned)flags);
    if (!copies) {
        return NEXT(clone)(function, stack, flags, argument, parent_id, tls, child_id);
    }
    forking_prepare_bare((unsigned)flags);
    int child = NEXT(clone)(begin_clone, stack, flags, &task, parent_id, tls, child_id);
    forking_resume_parent();
    return child;
}

// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
