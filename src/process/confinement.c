#include "process/confinement.h"

#include <linux/sched.h>
#include <linux/seccomp.h>

#include "ledger/sites.h"
#include "os/mappings.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "process/handlers.h"
#include "process/launching.h"
#include "process/life.h"
#include "process/requests.h"
#include "reporting/announce.h"
#include "reporting/collector_link.h"
#include "reporting/ledger_file.h"
#include "reporting/log_file.h"
#include "reporting/reporter.h"
#include "reporting/run.h"
#include "reporting/run_files.h"

static void keep_files(const Reporter *reporter, void *) {
    if (!announce_is_collected()) {
        if (!run_has(RUN_HAS_GATE)) {
            log_end_spool(reporter->arena);
            run_files_remove(); // while that is still allowed
        }
        log_keep_open();
        ledger_file_keep();
    }
    address_space_keep();
}

void confinement_prepare(void) {
    if (life_start() && process_owns_memory()) {
        run_files_keep();
        if (!run.is_silent) {
            reporter_run(keep_files, NULL);
        }
    }
}

static void keep_connection(void) {
    if (life_start() && process_owns_memory()) {
        collector_keep_connection();
    }
}

void confinement_before_clone(unsigned long flags) {
    if ((flags & (CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWNET)) != 0) {
        keep_connection();
    }
}

void confinement_before_namespaces(unsigned long flags) {
    confinement_before_clone(flags);
    if ((flags & (CLONE_NEWNS | CLONE_NEWUSER)) != 0) {
        confinement_prepare();
    }
    if ((flags & CLONE_NEWPID) != 0) {
        launching_expect_other_pids();
    }
}

// The filter may forbid the calls that Puddle's handlers need, and those that would remove them.
void confinement_before_seccomp(void) {
    confinement_prepare();
    keep_connection();
    handlers_stop();
    if (process_owns_memory()) {
        requests_stop_listening();
    }
}

void confinement_after_seccomp(bool is_granted, const struct sock_fprog *filter,
                               unsigned long flags) {
    if (is_granted && filter == NULL) {
        sandbox_enter_strict();
    } else if (is_granted) {
        sandbox_add_filter(filter);
        if ((flags & SECCOMP_FILTER_FLAG_TSYNC) != 0) {
            sandbox_spread();
        }
    }
    if (life_has_started() && process_owns_memory()) {
        handlers_start();
        requests_listen();
        if (is_granted && announce_is_collected() && !collector_review_connection()) {
            ledger_note("its seccomp filter forbids the calls that would deliver a report");
        }
    }
}
