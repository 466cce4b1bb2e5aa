#include "process/forking.h"

#include <string.h>

#include "core/core.h"
#include "ledger/ledger.h"
#include "options/active.h"
#include "os/mappings.h"
#include "os/process.h"
#include "os/world.h"
#include "process/ending.h"
#include "process/handlers.h"
#include "process/life.h"
#include "reporting/identity.h"
#include "reporting/log_file.h"
#include "reporting/reporter.h"
#include "reporting/run.h"
#include "reporting/snapshots.h"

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
    has_locked = life_start() && !process_is_single_threaded();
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

static void wipe_variables(void) {
    extern char __start_zeroed_by_fork[], __stop_zeroed_by_fork[];
    memset(__start_zeroed_by_fork, 0, (size_t)(__stop_zeroed_by_fork - __start_zeroed_by_fork));
}

void forking_begin_bare_child(void) {
    if (life_has_started()) {
        ledger_detach(NULL);
        wipe_variables();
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
    if (is_inside_allocator || !life_has_started()) {
        forking_begin_bare_child();
        return;
    }
    bool was_init = process_own_id() == 1;
    run_note_fork();
    run.is_silent |= !active_options.forks && !expects_heir;
    wipe_variables();
    log_note_fork();
    address_space_drop_kept();
    identity_move_ledger(expects_heir);
    core_note_fork(expects_heir);
    if (was_init || process_own_id() == 1) {
        handlers_start();
    }
}
