// The ways to exit. Each reports after everything that the program has asked to run first.
#include <stdlib.h>
#include <unistd.h>

#include "interpose.h"
#include "lifetime.h"
#include "process/ending.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

static int quick_status;

// glibc lets a handler call exit: it carries on, flushes the streams, and uses the new status.
static void report_at_exit(int status, void *unused) {
    (void)unused;
    sanitizer_hooks_before_exit();
    int final_status = ending_by_exit(status, (uintptr_t)NEXT(exit));
    if (final_status != status) {
        exit(final_status);
    }
}

static void report_at_quick_exit(void) {
    int final_status = ending_by_exit(quick_status, (uintptr_t)NEXT(quick_exit));
    if (final_status != quick_status) {
        NEXT(_exit)(final_status);
    }
}

void register_exit_handler(void) {
    static bool is_registered;
    if (!__atomic_exchange_n(&is_registered, true, __ATOMIC_RELAXED)) {
        NEXT(on_exit)(report_at_exit, NULL);
        at_quick_exit(report_at_quick_exit);
    }
}

// Unlike atexit's, the handlers that a library's constructor registers here outlast the
// destructors.
EXPORT int on_exit(void (*handler)(int status, void *argument), void *argument) {
    register_exit_handler();
    return NEXT(on_exit)(handler, argument);
}

EXPORT void quick_exit(int status) {
    quick_status = status;
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}

EXPORT void _exit(int status) {
    NEXT(_exit)(ending_by_exit(status, 0));
    __builtin_unreachable();
}

EXPORT_ALIAS(_Exit, _exit);

// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
