#include "process/life.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#include "core/core.h"
#include "core/failing.h"
#include "core/host.h"
#include "core/mapped_ranges.h"
#include "core/thread.h"
#include "ledger/sites.h"
#include "options/active.h"
#include "os/arch.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/mappings.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "os/signal_stack.h"
#include "process/annotations.h"
#include "process/handlers.h"
#include "process/other_allocators.h"
#include "process/requests.h"
#include "reporting/active_rules.h"
#include "reporting/complaints.h"
#include "reporting/error_log.h"
#include "reporting/identity.h"
#include "reporting/ledger_file.h"
#include "reporting/library_path.h"
#include "reporting/log_file.h"
#include "reporting/reporter.h"
#include "reporting/run.h"
#include "reporting/run_files.h"
#include "reporting/snapshots.h"
#include "scan/wills.h"
#include "trace/exports.h"
#include "trace/module.h"

static Lock start_lock;
static LifeState state;

static void read_options(void) {
    const char *text = getauxval(AT_SECURE) == 0 ? process_variable("PUDDLE_OPTIONS") : NULL;
    options_set_defaults(&active_options);
    options_parse(&active_options, text != NULL ? text : "", complaints_add, NULL);
}

static void find_clock(void) {
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        if (strcmp(map->l_name, "linux-vdso.so.1") == 0) {
            clock_read_through((ClockReader *)exports_address(map, VDSO_CLOCK_NAME));
        }
    }
}

static bool start(void) {
    read_options();
    sandbox_detect_inherited();
    find_clock();
    library_path();
    run_start(identity_program());
    log_start();
    if (run_has(RUN_HAS_GATE)) {
        run_files_create();
    }
    if (!identity_start_ledger()) {
        return false;
    }
    reporter_start();
    active_rules_start(complaints_add);
    complaints_deliver();
    other_allocators_start();
    annotations_start();
    handlers_start();
    failing_start(!run.is_silent);
    mapped_ranges_start();
    return core_start();
}

bool life_move(LifeState from, LifeState to) {
    return __atomic_compare_exchange_n(&state, &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

bool life_start(void) {
    if (UNLIKELY(LOAD_ACQUIRE(state) < LIFE_FAILED)) {
        lock_acquire(&start_lock);
        if (life_move(LIFE_COLD, LIFE_STARTING)) {
            bool has_started = start();
            ledger_file_settle();
            life_move(LIFE_STARTING, has_started ? LIFE_RUNNING : LIFE_FAILED);
        }
        lock_release(&start_lock);
    }
    return life_has_started();
}

bool life_has_started(void) {
    return LOAD_ACQUIRE(state) >= LIFE_RUNNING;
}

bool life_is_starting(void) {
    return LOAD_ACQUIRE(state) == LIFE_STARTING;
}

void life_finish_starting(void) {
    thread_leave(thread_enter(CALL_API)); // the main thread needs its signal stack
    run_export();
    requests_listen();
}

static void leave_parent(void) {
    // NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for the section's bounds
    extern char __start_zeroed_by_fork[], __stop_zeroed_by_fork[];
    memset(__start_zeroed_by_fork, 0,
           (uintptr_t)__stop_zeroed_by_fork - (uintptr_t)__start_zeroed_by_fork);
    STORE_RELEASE(state, LIFE_RUNNING);
}

void life_begin_child(bool is_heir, int connection) {
    bool was_init = process_own_id() == 1;
    leave_parent();
    address_space_drop_kept();
    identity_follow_fork(is_heir, connection);
    log_follow_fork();
    core_note_fork(is_heir);
    ledger_file_settle();
    mapped_ranges_note_fork(is_heir);
    failing_start(!run.is_silent);
    if (!is_heir) {
        wills_follow_fork();
    }
    if (was_init || process_own_id() == 1) {
        handlers_start(); // the first process of a namespace takes signals differently
    }
}

void life_begin_untracked_child(int connection) {
    leave_parent();
    file_close(connection);
    ledger_file_forget();
    ledger_detach(NULL, FORK_KEEPS_COUNTS);
    wills_forget();
    failing_start(false);
}

void life_expect_others(void) {
    if (life_start()) {
        STORE_RELAXED(run.has_started_others, true);
        run_files_create();
    }
}

void host_start(void) {
    life_start();
}

void host_thread_starts(void) {
    signal_stack_borrow();
}

bool host_record_error(const ErrorRow *error) {
    return error_log_record(error);
}

// Annotations look whenever the loader allocates, so as to meet plug-ins without symbol versions
// too. other_allocators cannot share this hook: it must also work in mode=fast, which has no sites
// to tell the loader's calls by.
void host_loader_allocates(void) {
    annotations_look_at_plugins();
}

void host_pulse(uint64_t now) {
    snapshots_take_if_due(now);
}
