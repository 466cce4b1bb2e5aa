#include "lifetime.h"
#include "process/life.h"

__attribute__((constructor)) static void begin(void) {
    if (life_start()) {
        life_finish_starting();
        register_exit_handler();
        register_fork_handlers();
        sanitizer_hooks_start();
    }
}
