// The calls by which a process gives up access to files or pages that a report will need, or
// comes under a limit that Puddle must not spend.
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/core.h"
#include "interpose.h"
#include "os/system_call.h"
#include "process/confinement.h"
#include "process/memory_locks.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define UNCHANGED ((uid_t) - 1)

static void before_becoming(uid_t user) {
    if (user != UNCHANGED && user != 0 && user != (uid_t)SYSTEM_CALL(SYS_geteuid)) {
        confinement_prepare();
    }
}

static int after_becoming(int result) {
    if (result == 0) {
        memory_locks_note_new_rights();
    }
    return result;
}

EXPORT int setuid(uid_t user) {
    before_becoming(user);
    return after_becoming(NEXT(setuid)(user));
}

EXPORT int seteuid(uid_t effective) {
    before_becoming(effective);
    return after_becoming(NEXT(seteuid)(effective));
}

EXPORT int setreuid(uid_t real, uid_t effective) {
    before_becoming(effective);
    return after_becoming(NEXT(setreuid)(real, effective));
}

EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved) {
    before_becoming(effective);
    return after_becoming(NEXT(setresuid)(real, effective, saved));
}

EXPORT int chroot(const char *path) {
    confinement_prepare();
    return NEXT(chroot)(path);
}

EXPORT int unshare(int flags) {
    confinement_before_namespaces((unsigned)flags);
    return NEXT(unshare)(flags);
}

EXPORT int setns(int descriptor, int kinds) {
    confinement_before_namespaces(kinds != 0 ? (unsigned)kinds : ~0U);
    return NEXT(setns)(descriptor, kinds);
}

EXPORT int mprotect(void *start, size_t size, int protection) {
    core_note_protection(start);
    return NEXT(mprotect)(start, size, protection);
}

EXPORT int mlockall(int flags) {
    return memory_locks_lock_all(flags);
}

EXPORT int munlockall(void) {
    return memory_locks_unlock_all();
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
