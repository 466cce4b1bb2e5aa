#include "process/forking.h"

#include <linux/sched.h>

#include "core/core.h"
#include "core/policy.h"
#include "options/active.h"
#include "os/files.h"
#include "os/libc.h"
#include "os/process.h"
#include "process/ending.h"
#include "process/life.h"
#include "reporting/announce.h"
#include "scan/wills.h"

// The fork that this thread is making.
static THREAD_LOCAL struct {
    int connection; // from announce_expect_child
    bool has_locked;
    bool shares_descriptors;
    int daemon_parent; // the pid that called daemon(), or 0
} forking;

static bool is_allocator_busy; // only a child looks, and it has one thread

void forking_prepare_bare(unsigned long flags) {
    life_expect_others();
    forking.has_locked = false;
    forking.shares_descriptors = (flags & CLONE_FILES) != 0;
    forking.connection =
        life_has_started() && !forking.shares_descriptors ? announce_expect_child() : -1;
}

// A single thread takes no locks, so that it can fork in a handler that interrupted malloc.
void forking_prepare(void) {
    forking_prepare_bare(0);
    if (life_has_started() && is_checking()) {
        wills_prepare_fork();
    }
    forking.has_locked = life_has_started() && !process_is_single_threaded();
    if (forking.has_locked) {
        libc_lock_streams(); // first, since its holder may be waiting for malloc
        core_each_lock(lock_acquire);
    }
}

void forking_resume_parent(void) {
    if (forking.has_locked) {
        core_each_lock(lock_release);
        libc_unlock_streams();
    }
    file_close(forking.connection);
    wills_set_state(WILL_OPEN);
    if (forking.daemon_parent != 0) {
        ending_by_daemon();
    }
}

static void note_if_held(Lock *lock) {
    is_allocator_busy |= lock->state != LOCK_FREE;
}

void forking_begin_child(void) {
    if (forking.has_locked) {
        core_each_lock(lock_release);
        libc_reset_streams_lock();
    }
    if (!life_has_started()) {
        return;
    }
    is_allocator_busy = false;
    core_each_lock(note_if_held);
    if (is_allocator_busy || forking.shares_descriptors) {
        life_begin_untracked_child(forking.connection);
    } else {
        life_begin_child(forking.daemon_parent != 0, forking.connection);
    }
}

void forking_before_daemon(void) {
    forking.daemon_parent = process_id();
}

void forking_after_daemon(void) {
    if (forking.daemon_parent == process_id() && life_move(LIFE_ENDED, LIFE_RUNNING)) {
        announce_resumption(); // the fork failed
    }
    forking.daemon_parent = 0;
}
