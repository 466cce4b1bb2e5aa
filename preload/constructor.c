#include "base/compiler.h"
#include "lifetime.h"
#include "process/life.h"
#include "process/sanitized.h"

static void do_nothing(void) {}

// The loader calls the resolver of an indirect function while it relocates the library. Nothing
// else of Puddle's runs before a sanitizer starts.
__attribute__((used)) static void (*resolve_early(void))(void) {
    sanitizer_restart_program();
    return do_nothing;
}

// Not static, because Clang would then export it.
INTERNAL __attribute__((ifunc("resolve_early"))) void early(void);

__attribute__((constructor)) static void begin(void) {
    early(); // without a call, the linker would leave it out
    if (life_start()) {
        life_finish_starting();
        register_exit_handler();
        register_fork_handlers();
        sanitizer_hooks_start();
    }
}
