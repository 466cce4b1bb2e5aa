#include "runtime/forking.h"

#include "core/core.h"
#include "ledger/ledger.h"
#include "log/log_file.h"
#include "log/reporter.h"
#include "log/run.h"
#include "options/active.h"
#include "os/mappings.h"
#include "os/process.h"
#include "os/world.h"
#include "runtime/ending.h"
#include "runtime/handlers.h"
#include "runtime/identity.h"
#include "runtime/snapshots.h"
#include "runtime/start.h"

// The lock on the list of streams, which fork takes after the handlers. Its holder may be waiting
// for malloc, so it must come first. It is recursive.
// NOLINTBEGIN(bugprone-reserved-identifier)
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);
// NOLINTEND(bugprone-reserved-identifier)

static THREAD_LOCAL bool has_locked;
static THREAD_LOCAL bool expects_heir;
static bool is_inside_allocator;

// A single thread takes no locks, so that it can fork in a handler that interrupted malloc.
void forking_prepare(void) {
    has_locked = runtime_start() && !process_is_single_threaded();
    if (has_locked) {
        _IO_list_lock();
        core_each_lock(lock_acquire);
    }
}

void forking_resume_parent(void) {
    if (has_locked) {
        core_each_lock(lock_release);
        _IO_list_unlock();
    }
}

void forking_expect_heir(bool is_expected) {
    expects_heir = is_expected;
}

void forking_begin_bare_child(void) {
    if (runtime_is_running()) {
        ledger_detach(NULL);
        reporter_note_fork();
    }
}

static void note_if_held(Lock *lock) {
    is_inside_allocator |= lock->state != LOCK_FREE;
}

void forking_begin_child(void) {
    if (has_locked) {
        core_each_lock(lock_release);
        _IO_list_resetlock();
    }
    is_inside_allocator = false;
    core_each_lock(note_if_held);
    if (is_inside_allocator || !runtime_is_running()) {
        forking_begin_bare_child();
        return;
    }
    bool was_init = run.pid == 1;
    run_note_fork();
    run.is_silent |= !active_options.forks && !expects_heir;
    reporter_note_fork();
    world_note_fork();
    log_note_fork();
    address_space_drop_kept();
    identity_move_ledger(expects_heir);
    core_note_fork(expects_heir);
    ending_note_fork();
    snapshots_note_fork();
    if (was_init || run.pid == 1) {
        handlers_start();
    }
}
