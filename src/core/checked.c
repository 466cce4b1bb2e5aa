#include "core/checked.h"

#include "core/allocate.h"
#include "core/release.h"

_Static_assert(WALL_CHUNKED_CAPACITY + WALL_GAP <= QUARANTINE_SMALL_STRIDE,
               "the fast path holds blocks in the ring for small ones");

void *checked_allocate_slowly(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return allocate_block(&(Request){.call = call, .size = size}, (Caller){pc, sp, fp});
}

void checked_release_slowly(void *pointer, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    release_block(pointer, call, (Caller){pc, sp, fp});
}
