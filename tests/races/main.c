// Usage: races OPTIONS
// Runs the model of tests/unit/core on several threads, for ThreadSanitizer to watch.
#include "core/model.h"

const char *__tsan_default_suppressions(void);

// Two readers race on purpose: the timeline samples counts that their threads go on writing, and a
// walk over a pool, or its destruction, peeks at every puddle's descriptor, which is safe to read
// even when stale.
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void) {
    return "race:timeline_advance\nrace:named_pool_each\nrace:named_pool_destroy\n";
}

int main(int argc, char **argv) {
    model_start(argc > 1 ? argv[1] : "");
    model_run_on_threads(4, 8000);
    model_finish();
    return 0;
}
