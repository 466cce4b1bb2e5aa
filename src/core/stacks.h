// From a caller to its site in the ledger: by a remembered trail, or failing that by a walk.
#pragma once

#include "core/stack_sampling.h"

// Frames kept for the place where a block is freed.
#define RELEASE_DEPTH 4

// A tag that is advanced to make every trail stale.
extern INTERNAL uint64_t trail_epoch;

void stacks_start(void);

// Makes room for the last report. A stack that is met after this may get a second site.
void stacks_stop(void);

// What a site depends on besides its stack.
FAST_PATH uint64_t allocation_tag(const Thread *thread, Call call, uint32_t pool) {
    return LOAD_RELAXED(trail_epoch) + thread->marks_tag + trail_tag(call) + hash_step(0, pool);
}

// The call adds nothing for free, which is the commonest.
FAST_PATH uint64_t release_tag(Call call) {
    return LOAD_RELAXED(trail_epoch) + trail_tag(call ^ CALL_FREE);
}

// The thread's tally for an allocation by its present call. `pool` is the ledger's row, or 0.
uint32_t stacks_allocation_tally(Thread *thread, uint32_t pool, Caller caller, StackChoice choice);

// The same without a walk, for a stack with Python frames that the thread has seen; otherwise 0.
uint32_t stacks_recall_python_tally(const Thread *thread, uint64_t tag, uintptr_t pc, uintptr_t sp,
                                    uintptr_t fp);

// 0 in mode=watch, which keeps none.
uint32_t stacks_release_site(Thread *thread, Caller caller);

// The site of a finished walk, with Python's frames and the marks of `thread`, which may be NULL.
uint32_t stacks_site_of_walk(Walk *walk, Call call, Thread *thread);

// The site of the thread's present call, at full depth, from anywhere inside Puddle.
uint32_t stacks_site_here(Thread *thread);

// The site of the instruction at which a signal arrived.
uint32_t stacks_site_at_signal(Thread *thread, const ucontext_t *context);

// The ledger's module that made the call at a site, or 0.
uint32_t stacks_calling_module(uint32_t site);

// True of the program and of libc, which use no operator new of their own without exporting it.
bool stacks_module_exports_its_operators(uint32_t module);

// The loader is freeing a block, which is how it shows that it has unloaded a module.
void stacks_note_loader_free(const void *block);

// For before a walk, where the loader's frees are not seen and so any module may have gone.
void stacks_forget_modules(void);

// Makes every trail stale: in a fork child, whose tallies are new, and when a module is unloaded.
void stacks_forget_trails(void);

void stacks_each_lock(LockAction *action);
