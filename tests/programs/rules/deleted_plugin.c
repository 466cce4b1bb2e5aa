// Loses a block in functions that only the file's symbols and debug data can name.
#include <stdlib.h>

static void *volatile sink;

__attribute__((always_inline)) static inline void inlined_in_plugin(void) {
    sink = malloc(64);
}

__attribute__((noinline)) static void local_in_plugin(void) {
    inlined_in_plugin();
}

void plugin_entry(void) {
    local_in_plugin();
    sink = NULL;
}
