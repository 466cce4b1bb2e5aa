#include "reporting/reporter.h"

#include <sys/mman.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/arch.h"
#include "os/files.h"
#include "os/lock.h"
#include "os/pages.h"
#include "os/process.h"
#include "os/sandbox.h"
#include "os/signals.h"
#include "os/spawn.h"
#include "os/system_call.h"

#define STACK_SIZE (256 * KIB) // with room for a guard page of any size
#define SET_ASIDE (768 * KIB)
#define FIRST_DESCRIPTOR_TO_FREE 3
#define DESCRIPTORS_TO_FREE 8

static ZEROED_BY_FORK Lock lock;
static THREAD_LOCAL bool is_reporting;
static alignas(16) char stack[STACK_SIZE];
static alignas(16) char set_aside[SET_ASIDE];
static bool set_aside_is_used;

typedef struct {
    void (*work)(const Reporter *reporter, void *context);
    void *context;
    Reporter reporter;
} Job;

// These are the helper's copies of the descriptors. The program's stay open.
static void work_with_descriptors_freed(void *argument) {
    Job *job = argument;
    for (int i = 0; i < DESCRIPTORS_TO_FREE; i++) {
        file_close(FIRST_DESCRIPTOR_TO_FREE + i);
    }
    job->work(&job->reporter, job->context);
}

static void work_on_own_stack(void *argument) {
    Job *job = argument;
    if (set_aside_is_used) {
        pages_clear(set_aside, sizeof set_aside);
    }
    set_aside_is_used = true;
    Arena arena = {0};
    arena_lend(&arena, set_aside, sizeof set_aside);
    job->reporter = (Reporter){&arena, process_thread_id()};
    if (file_descriptors_left() || !spawn_apart(work_with_descriptors_freed, job, &arena)) {
        job->work(&job->reporter, job->context);
    }
    arena_release(&arena);
}

bool reporter_run(void (*work)(const Reporter *reporter, void *context), void *context) {
    if (is_reporting) {
        return false;
    }
    // While it waits for its turn, this thread must still stop for the one whose turn it is.
    SignalSet before = signals_block_only(~signal_bit(SIGNAL_STOP_THREAD));
    is_reporting = true;
    sandbox_avoid_supervisors(true);
    lock_acquire(&lock);
    signals_block_all();
    Job job = {.work = work, .context = context};
    arch_call_on_stack(&job, work_on_own_stack, stack + sizeof stack);
    lock_release(&lock);
    sandbox_avoid_supervisors(false);
    is_reporting = false;
    signals_restore(before);
    return true;
}

// While it is protected, the guard page splits the stack's mapping in three.
static bool protect_stack_end(int protection) {
    return pages_protect((void *)round_up((uintptr_t)stack, page_size()), page_size(), protection);
}

// The guard page stays readable, because garbage collectors read all of every library's data.
void reporter_start(void) {
    protect_stack_end(PROT_READ);
}

bool reporter_give_up_mappings(void) {
    return protect_stack_end(PROT_READ | PROT_WRITE);
}
