// A Thread is everything that one thread uses without a lock. It is never freed: a new thread takes
// over a vacant one. A thread that is past its key destructors, or could get no Thread of its own,
// borrows the shared one for the length of each call.
#pragma once

#include "core/host.h"
#include "core/recent_callers.h"
#include "core/record.h"
#include "heap/cache.h"
#include "ledger/tallies.h"
#include "trace/trail.h"
#include "walls/quarantine.h"

#define MARK_DEPTH_LIMIT 64

// The marks and leak-check switches that apply to a thread's allocations.
typedef struct {
    size_t depth; // may pass the limit; deeper marks are not shown
    size_t ignoring_depth;
    TextId texts[MARK_DEPTH_LIMIT + 1]; // all the marks up to each depth
} Marks;

// What blocks can be chosen for: core/choice.h.
typedef enum { TREATMENT_GUARD, TREATMENT_FAIL, TREATMENTS } Treatment;

struct Thread {
    LedgerThread *counts;
    Record stamp;       // its serial, as it stands in the records of its blocks
    uint64_t marks_tag; // stands for `marks` in a trail's tag
    const char *last_block;
    int32_t until_pulse;   // allocations
    Call call;             // the one that it is making
    Record origin_bits;    // the thread, family and tally for the record of that call's block
    uint32_t release_site; // of that call, if it releases a block
    uint64_t until_stack;  // bytes, in mode=watch
    TrailCache allocation_trails;
    TrailCache release_trails;
    Quarantine quarantine;
    Cache cache;

    ThreadTallies tallies;
    uint32_t sample_gap;
    uint32_t sample_weight;
    uint32_t pulse_to_sample; // allocations from the next pulse to the next sample
    uint64_t sampled_at;
    uint64_t random;
    uint64_t until_chosen[TREATMENTS]; // blocks that a sample has yet to pass over
    int id;                            // 0 while the Thread is vacant
    unsigned destructor_rounds;
    Thread *next_vacant;
    Thread *next_thread;
    Marks marks;
    Walk walk;
    RecentCallers callers;
};

// The one for the present mode is set while this thread has a Thread of its own, and may use the
// quick instances: core/failing.h.
extern INTERNAL THREAD_LOCAL Thread *fast_mode_thread;
extern INTERNAL THREAD_LOCAL Thread *debug_mode_thread;

// The Thread that this thread has or is borrowing, or NULL.
extern INTERNAL THREAD_LOCAL Thread *current_thread;
extern INTERNAL Thread *shared_thread;

bool threads_start(void);

Thread *thread_set_up(void);
void thread_return_shared(void);

// Brackets every call outside the fast paths. NULL only if Puddle could not start.
FAST_PATH Thread *thread_enter(Call call) {
    residue_note_depth();
    Thread *thread = LIKELY(current_thread != NULL) ? current_thread : thread_set_up();
    if (LIKELY(thread != NULL)) {
        thread->call = call;
    }
    return thread;
}

FAST_PATH void thread_leave(const Thread *thread) {
    if (UNLIKELY(thread == shared_thread) && thread != NULL) {
        thread_return_shared();
    }
}

// Returns to their puddles the slots that this thread and the vacant Threads hold.
void threads_release_slots(Thread *thread);

// The same for this thread's cache alone.
void threads_flush_cache(Thread *thread);

// Closes a bin in every cache. No thread may be using its pool.
void threads_close_bin(unsigned bin);

// Every Thread, by `next_thread`. Needs no lock.
Thread *threads_first(void);

// In a fork child. With `counts_afresh`, the blocks so far become the parent's.
void threads_note_fork(bool counts_afresh);

void shared_thread_each_lock(LockAction *action);
void threads_each_lock(LockAction *action);
