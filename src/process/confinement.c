#include "process/confinement.h"

#include "ledger/ledger.h"
#include "os/mappings.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "process/handlers.h"
#include "process/life.h"
#include "reporting/ledger_file.h"
#include "reporting/log_file.h"
#include "reporting/reporter.h"
#include "reporting/run.h"

static void keep_files(const Reporter *reporter, void *unused) {
    (void)reporter, (void)unused;
    log_keep_open();
    ledger_file_keep();
    address_space_keep();
}

void confinement_prepare(void) {
    if (life_start() && !run.is_silent && process_owns_memory()) {
        reporter_run(keep_files, NULL);
    }
}

// The filter may forbid the calls that Puddle's handlers need, and those that would remove them.
void confinement_before_seccomp(void) {
    confinement_prepare();
    handlers_stop();
}

void confinement_after_seccomp(bool is_granted, const struct sock_fprog *filter) {
    if (is_granted && filter == NULL) {
        sandbox_enter_strict();
    } else if (is_granted) {
        sandbox_add_filter(filter);
    }
    if (life_has_started() && process_owns_memory()) {
        handlers_start();
    }
}
