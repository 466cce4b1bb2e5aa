// Any bytes as a text log whose frames are to be named.
#include <stdlib.h>
#include <string.h>

#include "cli/basics/messages.h"
#include "cli/names/log_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    progress_disable(); // it goes by the clock, and would make runs differ
    Span log = {(const char *)bytes, size};
    Arena arena = {0};
    Namer namer = {.arena = &arena, .search.is_quick = true};
    Buffer named = {.arena = &arena};
    // Only relative paths, so that the fuzzer does not wander through this machine's files.
    if (log_names_is_log(log) && memchr(bytes, '/', size) == NULL &&
        memmem(bytes, size, "\\x2", 3) == NULL) {
        log_names_resolve(&named, log, &namer);
    }
    if (named.size > 0 && memchr(named.bytes, '\033', named.size) != NULL) {
        abort();
    }
    namer_close(&namer);
    arena_release(&arena);
    return 0;
}
