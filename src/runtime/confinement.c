#include "runtime/confinement.h"

#include "ledger/ledger.h"
#include "log/log_file.h"
#include "log/reporter.h"
#include "log/run.h"
#include "os/mappings.h"
#include "os/sandbox.h"
#include "runtime/handlers.h"
#include "runtime/start.h"

static void keep_files(const Reporter *reporter, void *unused) {
    (void)reporter, (void)unused;
    log_keep_open();
    ledger_keep_file();
    address_space_keep();
}

void confinement_prepare(void) {
    if (runtime_start() && !run.is_silent && run_is_this_process()) {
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
    if (runtime_is_running() && run_is_this_process()) {
        handlers_start();
    }
}
