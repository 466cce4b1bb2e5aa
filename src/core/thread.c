#include "core/thread.h"

#include <pthread.h>
#include <string.h>

#include "core/block.h"
#include "core/choice.h"
#include "core/failing.h"
#include "core/release.h"
#include "ledger/sites.h"
#include "os/process.h"

// This many vacant Threads keep their slots, which makes short-lived threads cheap.
#define WARM_VACANCY_LIMIT 8

// The program's key destructors mostly run in the first round, and should find the Thread still
// there.
#define LEAVING_ROUND 2

#define ORPHAN_CHECKS 2

THREAD_LOCAL Thread *fast_mode_thread;
THREAD_LOCAL Thread *debug_mode_thread;
THREAD_LOCAL Thread *current_thread;
Thread *shared_thread;

static THREAD_LOCAL bool has_ended;
static Lock shared_thread_lock;
static Lock lock;
static pthread_key_t key;
static Thread *all_threads;
static unsigned thread_count;
static Thread *vacant;
static size_t vacant_count;
static Thread *cursor; // the Thread last checked for an orphan
static uint64_t last_serial;

static bool stamp_is_taken(Record stamp) {
    const Thread *thread = all_threads;
    while (thread != NULL && thread->stamp != stamp) {
        thread = thread->next_thread;
    }
    return thread != NULL;
}

// Once the serials have gone round, those of long-lived threads are passed over.
static void take_serial(Thread *thread) {
    Record stamp;
    do {
        stamp = record_of_extra((uint32_t)(last_serial++ % (RECORD_SERIAL_LIMIT - 1)) + 1);
    } while (last_serial >= RECORD_SERIAL_LIMIT && thread_count < RECORD_SERIAL_LIMIT - 1 &&
             stamp_is_taken(stamp));
    thread->stamp = stamp;
    thread->random = last_serial;
}

static Thread *add_thread(void) {
    Thread *thread = own_allocate(sizeof *thread);
    if (thread == NULL || (thread->counts = counts_add_thread()) == NULL ||
        (active_policy().has_quarantine && !quarantine_join(&thread->quarantine, thread_count))) {
        own_release(thread, sizeof *thread);
        return NULL;
    }
    tallies_open(&thread->tallies);
    choices_open(thread);
    thread->sample_gap = thread->sample_weight = 1;
    trail_cache_init(&thread->allocation_trails);
    trail_cache_init(&thread->release_trails);
    thread->cache.shard = thread_count++ % SHARD_COUNT;
    thread->next_thread = all_threads;
    STORE_RELEASE(all_threads, thread);
    return thread;
}

static void release_slots(Thread *thread) {
    release_quarantine(thread);
    cache_flush(&thread->cache);
}

static void vacate(Thread *thread) {
    if (vacant_count >= WARM_VACANCY_LIMIT) {
        release_slots(thread);
    }
    counts_thread_leaves(thread->counts);
    thread->id = 0;
    thread->next_vacant = vacant;
    vacant = thread;
    vacant_count++;
}

// A thread whose first call came after its key destructors never gives its Thread back.
static void vacate_an_orphan(void) {
    for (int i = 0; i < ORPHAN_CHECKS && vacant == NULL; i++) {
        cursor = cursor != NULL && cursor->next_thread != NULL ? cursor->next_thread : all_threads;
        if (cursor->id > 0 && process_owns_memory() &&
            !process_thread_exists(process_own_id(), cursor->id)) {
            vacate(cursor);
        }
    }
}

static void occupy(Thread *thread) {
    int id = process_thread_id();
    thread->id = id != 0 ? id : -1; // a sandbox may forbid asking
    take_serial(thread);
    counts_thread_arrives(thread->counts, thread->id);
}

static Thread *take_thread(void) {
    lock_acquire(&lock);
    vacate_an_orphan();
    Thread *thread = vacant;
    if (thread != NULL) {
        vacant = thread->next_vacant;
        vacant_count--;
        thread->marks_tag = thread->marks.depth = thread->marks.ignoring_depth = 0;
        thread->destructor_rounds = 0;
        memset(&thread->walk.reader, 0, sizeof thread->walk.reader);
    } else {
        thread = add_thread();
    }
    if (thread != NULL) {
        occupy(thread);
    }
    lock_release(&lock);
    return thread;
}

static void on_thread_end(void *state) {
    Thread *thread = state;
    if (++thread->destructor_rounds < LEAVING_ROUND) {
        pthread_setspecific(key, thread);
        return;
    }
    lock_acquire(&lock);
    vacate(thread);
    has_ended = true;
    fast_mode_thread = debug_mode_thread = current_thread = NULL;
    lock_release(&lock);
}

static bool start_tallies(void) {
    return !is_checking() || tallies_start(choices_want_site);
}

bool threads_start(void) {
    Thread *state =
        start_tallies() && pthread_key_create(&key, on_thread_end) == 0 ? add_thread() : NULL;
    if (state != NULL) {
        take_serial(state);
        STORE_RELEASE(shared_thread, state);
    }
    return state != NULL;
}

Thread *thread_set_up(void) {
    if (LOAD_ACQUIRE(shared_thread) == NULL) {
        host_start();
    }
    if (shared_thread == NULL || current_thread != NULL) {
        return current_thread;
    }
    Thread *thread = has_ended ? NULL : take_thread();
    if (thread == NULL) {
        lock_acquire(&shared_thread_lock);
        return current_thread = shared_thread;
    }
    current_thread = thread;
    if (!failing_is_on) {
        *(is_checking() ? &debug_mode_thread : &fast_mode_thread) = thread;
    }
    pthread_setspecific(key, thread);
    host_thread_starts();
    return thread;
}

void thread_return_shared(void) {
    current_thread = NULL;
    lock_release(&shared_thread_lock);
}

void threads_release_slots(Thread *thread) {
    lock_acquire(&lock);
    release_shared_quarantine(thread);
    release_slots(thread);
    for (Thread *other = vacant; other != NULL; other = other->next_vacant) {
        release_slots(other);
    }
    lock_release(&lock);
}

void threads_flush_cache(Thread *thread) {
    lock_acquire(&lock);
    cache_flush(&thread->cache);
    lock_release(&lock);
}

void threads_close_bin(unsigned bin) {
    lock_acquire(&lock);
    for (Thread *thread = all_threads; thread != NULL; thread = thread->next_thread) {
        cache_close_bin(&thread->cache, bin);
    }
    lock_release(&lock);
}

Thread *threads_first(void) {
    return LOAD_ACQUIRE(all_threads);
}

static void count_afresh(Thread *thread) {
    tallies_open(&thread->tallies);
    take_serial(thread);
}

// The other threads may have been in the middle of a fast path, so their Threads are abandoned.
void threads_note_fork(bool counts_afresh) {
    for (Thread *thread = all_threads; thread != NULL; thread = thread->next_thread) {
        thread->counts->arrival.id = 0;
    }
    all_threads = shared_thread;
    shared_thread->next_thread = vacant = cursor = NULL;
    vacant_count = 0;
    ledger.header->thread_total = 0;
    Thread *own = current_thread != shared_thread ? current_thread : NULL;
    if (counts_afresh && !(ledger_sites_start() && start_tallies())) {
        ledger_withdraw();
        ledger_note("There was no room for this process's own sites, so its leaks may be missed.");
    }
    if (counts_afresh) {
        count_afresh(shared_thread);
    }
    if (own == NULL) {
        return;
    }
    own->next_thread = all_threads;
    all_threads = own;
    Record stamp = own->stamp;
    occupy(own);
    if (counts_afresh) {
        count_afresh(own);
    } else {
        own->stamp = stamp;
    }
}

void shared_thread_each_lock(LockAction *action) {
    action(&shared_thread_lock);
}

void threads_each_lock(LockAction *action) {
    action(&lock);
}
