// abort() kills even while SIGABRT is ignored, by restoring its default action where Puddle cannot
// see. These end in a jump, so that a crash's stack has no frame of Puddle's. The compiler would
// not jump from a function that never returns, so they give their names only to the linker.
#include "interpose.h"
#include "process/handlers.h"

typedef void Failure(const void *a, const void *b, unsigned c, const void *d);

#define ABORTING(name)                                                                             \
    EXPORT Failure wrap_##name __asm__(#name);                                                     \
    void wrap_##name(const void *a, const void *b, unsigned c, const void *d) {                    \
        static void *remembered;                                                                   \
        handlers_expect_abort();                                                                   \
        ((Failure *)next_definition(&remembered, #name))(a, b, c, d);                              \
    }

// libc's own calls of abort are direct, so the two common ones are wrapped too.
ABORTING(abort)
ABORTING(__assert_fail)
ABORTING(__stack_chk_fail)
