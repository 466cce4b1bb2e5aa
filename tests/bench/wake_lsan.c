// Preloaded after LeakSanitizer, which sets itself up at the first malloc and crashes a program
// that calls signal() before then, as perl and sqlite3 do.
#include <stdlib.h>

__attribute__((constructor)) static void wake_lsan(void) {
    void *volatile block = malloc(1);
    free(block);
}
