#include "process/life.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

#include "core/core.h"
#include "core/host.h"
#include "core/thread.h"
#include "ledger/sites.h"
#include "options/active.h"
#include "os/arch.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "process/handlers.h"
#include "process/other_allocators.h"
#include "process/requests.h"
#include "process/signal_stack.h"
#include "reporting/active_rules.h"
#include "reporting/complaints.h"
#include "reporting/error_log.h"
#include "reporting/identity.h"
#include "reporting/library_path.h"
#include "reporting/log_file.h"
#include "reporting/reporter.h"
#include "reporting/run.h"
#include "reporting/snapshots.h"
#include "scan/ended_threads.h"
#include "trace/exports.h"
#include "trace/module.h"

typedef enum { STATE_COLD, STATE_RUNNING, STATE_FAILED } State;

static Lock lock;
static State state;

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
    if (!run.is_silent || run.is_first_image) {
        log_start();
    }
    if (!identity_start_ledger()) {
        return false;
    }
    reporter_start();
    active_rules_start(complaints_add);
    complaints_deliver();
    other_allocators_start();
    handlers_start();
    return core_start();
}

bool life_start(void) {
    if (UNLIKELY(LOAD_ACQUIRE(state) == STATE_COLD)) {
        lock_acquire(&lock);
        if (state == STATE_COLD) {
            STORE_RELEASE(state, start() ? STATE_RUNNING : STATE_FAILED);
        }
        lock_release(&lock);
    }
    return life_has_started();
}

bool life_has_started(void) {
    return LOAD_ACQUIRE(state) == STATE_RUNNING;
}

void life_finish_starting(void) {
    thread_leave(thread_enter(CALL_API)); // the main thread needs its signal stack
    run_export();
    requests_listen();
}

void host_start(void) {
    life_start();
}

void host_thread_starts(Thread *thread) {
    signal_stack_lend(thread);
}

void host_thread_ends(Thread *thread) {
    signal_stack_take_back(thread);
    ended_threads_note(thread->id);
    requests_listen(); // libc takes the signal over when it first cancels a thread
}

bool host_record_error(const ErrorRow *error) {
    return error_log_record(error);
}

void host_pulse(uint64_t now) {
    snapshots_take_if_due(now);
}
