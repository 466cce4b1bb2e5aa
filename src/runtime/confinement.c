#include "runtime/confinement.h"

#include "ledger/ledger.h"
#include "log/log_file.h"
#include "log/reporter.h"
#include "log/run.h"
#include "os/mappings.h"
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
