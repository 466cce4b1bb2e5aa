// Loses an item as it is loaded, before the host could do anything about the module.
#include <valgrind/valgrind.h>

static char arena[256] __attribute__((aligned(16)));

__attribute__((constructor)) void lose_in_plugin(void) {
    VALGRIND_MALLOCLIKE_BLOCK(arena + 64, 56, 0, 0);
}
