#include "lifetime.h"
#include "runtime/start.h"

__attribute__((constructor)) static void begin(void) {
    if (runtime_start()) {
        runtime_finish_starting();
        register_exit_handler();
        register_fork_handlers();
        sanitizer_hooks_start();
    }
}
