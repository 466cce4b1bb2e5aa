#include "snapshot/vocabulary_names.h"

#include <string.h>

#include "base/compiler.h"

// The names are rows of characters, not pointers, which the loader would relocate at every start.
#define DEFINE_NAMES(function, Kind, kind, count, ...)                                             \
    const char *function(Kind kind) {                                                              \
        static const char names[][24] = {__VA_ARGS__};                                             \
        static_assert(COUNT_OF(names) == (count), "every kind has a name");                        \
        return names[kind];                                                                        \
    }

DEFINE_NAMES(call_name, Call, call, CALL_KINDS, "malloc", "calloc", "realloc", "memalign",
             "posix_memalign", "aligned_alloc", "valloc", "pvalloc", "operator new",
             "operator new[]", "puddle_pool_alloc", "puddle_reserve", "free", "operator delete",
             "operator delete[]", "puddle_pool_destroy", "malloc_usable_size", "a puddle.h call",
             "a signal", "mmap", "mremap", "brk", "sbrk", "munmap", "puddle_item_add",
             "puddle_item_release", "a client request")

DEFINE_NAMES(error_kind_name, ErrorKind, kind, ERROR_KINDS, "overflow", "underflow",
             "write-after-free", "use-after-free", "double-free", "invalid-free", "mismatched-free",
             "api-misuse")

DEFINE_NAMES(leak_kind_name, LeakKind, kind, LEAK_KINDS, "lost", "indirect", "possible",
             "reachable")

DEFINE_NAMES(frame_kind_name, FrameKind, kind, FRAME_KINDS, "native", "python", "jit")

DEFINE_NAMES(mode_name, Mode, mode, MODE_KINDS, "debug", "fast", "watch")

DEFINE_NAMES(ending_name, Ending, ending, ENDING_KINDS, "running", "exit", "signal", "exec",
             "unfinished")

DEFINE_NAMES(scan_state_name, ScanState, scan, SCAN_KINDS, "none", "partial", "complete")

DEFINE_NAMES(root_kind_name, RootKind, root, ROOT_KINDS, "none", "global", "thread", "mapping",
             "runtime")

DEFINE_NAMES(outcome_name, Outcome, outcome, OUTCOME_KINDS, "clean", "incomplete", "unmeasured",
             "crashed", "findings")

DEFINE_NAMES(lifetime_name, size_t, bucket, LIFETIME_BUCKETS, "under 1 us", "under 10 us",
             "under 100 us", "under 1 ms", "under 10 ms", "under 100 ms", "under 1 s", "under 10 s",
             "10 s or more")

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}
