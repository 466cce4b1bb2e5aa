// Preloaded in Puddle's place. At every malloc of a real program it reads the stack with Puddle's
// walk and trails and with libgcc, and aborts if they differ. Totals are added to witness.txt.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

#include "os/arch.h"
#include "os/own_memory.h"
#include "trace/rules.h"
#include "trace/trail.h"

#define DEPTH 48
#define ADDRESSES_LOG2 20

void *__libc_malloc(size_t size);

static uintptr_t addresses[1 << ADDRESSES_LOG2];
static size_t stack_total, frame_total, trail_total;

static uint32_t number_address(uintptr_t address) {
    for (size_t at = hash_step(0, address) >> (64 - ADDRESSES_LOG2);; at++) {
        uint32_t number = (uint32_t)(at % (COUNT_OF(addresses) - 1) + 1);
        uintptr_t found = __sync_val_compare_and_swap(&addresses[number], 0, address);
        if (found == 0 || found == address)
            return number;
    }
}

typedef struct {
    Walk walk;
    TrailCache trails;
    uintptr_t from;
    uintptr_t expected[DEPTH];
    size_t count;
} Observer;

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument) {
    Observer *observer = argument;
    int is_at_signal;
    uintptr_t pc = _Unwind_GetIPInfo(context, &is_at_signal);
    if (pc != 0 && (observer->count != 0 || pc == observer->from))
        observer->expected[observer->count++] = pc - !is_at_signal;
    return observer->count < DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void disagree(const Observer *observer, const char *what) {
    fprintf(stderr, "%s differs from libgcc's stack\n", what);
    for (size_t i = 0; i < MAX(observer->count, observer->walk.frame_count); i++) {
        uintptr_t expected = i < observer->count ? observer->expected[i] : 0;
        Dl_info info = {.dli_fname = ""};
        dladdr((void *)expected, &info);
        fprintf(stderr, "  %zx %zx %s+0x%zx\n",
                i < observer->walk.frame_count ? addresses[observer->walk.frames[i]] : 0, expected,
                info.dli_fname, expected - (uintptr_t)info.dli_fbase);
    }
    abort();
}

static void compare(Observer *observer, Caller caller) {
    observer->from = arch_plain_code_address(caller.pc);
    observer->count = 0;
    _Unwind_Backtrace(note_frame, observer);
    walk_stack(&observer->walk, caller, DEPTH);
    if (observer->walk.frame_count != observer->count)
        disagree(observer, "a walk's length");
    uint64_t digest = 0;
    for (size_t i = 0; i < observer->count; i++) {
        if (addresses[observer->walk.frames[i]] != observer->expected[i])
            disagree(observer, "a walk");
        digest = hash_step(digest, observer->expected[i]);
    }
    TrailEnd end;
    const Trail *trail = trail_search(&observer->trails, caller, 0, &end);
    if (trail == NULL)
        trail_remember(&observer->trails, end, caller, 0, &observer->walk, (uint32_t)digest, NULL);
    else if (trail->number != (uint32_t)digest)
        disagree(observer, "a trail");
    ATOMIC_ADD(stack_total, 1);
    ATOMIC_ADD(frame_total, observer->count);
    ATOMIC_ADD(trail_total, trail != NULL);
}

void *malloc(size_t size) {
    static THREAD_LOCAL Observer *observer;
    static THREAD_LOCAL bool is_comparing;
    if (observer == NULL) {
        rules_start(number_address);
        observer = own_allocate(sizeof *observer);
        trail_cache_init(&observer->trails);
    }
    if (!is_comparing) {
        is_comparing = true;
        compare(observer, CALLER);
        is_comparing = false;
    }
    return __libc_malloc(size);
}

__attribute__((destructor)) static void write_totals(void) {
    FILE *file = fopen("witness.txt", "a");
    fprintf(file, "%zu %zu %zu\n", stack_total, frame_total, trail_total);
    fclose(file);
}
