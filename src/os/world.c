#include "os/world.h"

#include <limits.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/arch.h"
#include "os/interruption.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/resumed_wait.h"
#include "os/sandbox.h"
#include "os/signals.h"
#include "os/system_call.h"
#include "os/thread_list.h"

#define PATIENCE SECOND // with no thread arriving
#define POLL_INTERVAL (2 * MILLISECOND)
#define LINGER (2 * SECOND)
#define LISTING_LIMIT 32
#define SPARE_THREADS 512 // that may start while the others are being stopped

typedef enum { THREAD_ASKED, THREAD_ARRIVING, THREAD_STOPPED, THREAD_GIVEN_UP } ThreadState;

// The world that is being stopped. Handlers count themselves in `visitors` while they use it, since
// a signal may arrive long after its sender has given up.
static ZEROED_BY_FORK World *current;
static ZEROED_BY_FORK uint32_t visitors;
static uint32_t arrivals;
static uint32_t stops;         // advanced when threads may go on
static uint32_t full_releases; // advanced when disturbed threads may too
static Resumption last_resumption;
static SignalAction displaced;

static bool claim(StoppedThread *thread, ThreadState state) {
    uint32_t asked = THREAD_ASKED;
    return __atomic_compare_exchange_n(&thread->state, &asked, state, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static bool check_in(size_t index, const ucontext_t *context) {
    __atomic_add_fetch(&visitors, 1, __ATOMIC_SEQ_CST);
    World *world = __atomic_load_n(&current, __ATOMIC_SEQ_CST);
    bool is_expected = world != NULL && index < LOAD_ACQUIRE(world->count) &&
                       world->threads[index].id == process_thread_id() &&
                       claim(&world->threads[index], THREAD_ARRIVING);
    if (is_expected) {
        world->threads[index].context = context;
        world->threads[index].thread_pointer = arch_thread_pointer();
        STORE_RELEASE(world->threads[index].state, THREAD_STOPPED);
    }
    __atomic_sub_fetch(&visitors, 1, __ATOMIC_SEQ_CST);
    return is_expected;
}

static void on_stop_signal(int number, siginfo_t *info, void *context) {
    if (info->si_code != SI_QUEUE) {
        signal_forward(&displaced, number, info, context);
        return;
    }
    uint32_t stop = LOAD_ACQUIRE(stops);
    uint32_t release = LOAD_ACQUIRE(full_releases);
    size_t index = (size_t)info->si_value.sival_int;
    if (!check_in(index, resumed_wait_program_context(context))) {
        interruption_undo(context, info);
        return;
    }
    ATOMIC_ADD(arrivals, 1);
    futex_wake(&arrivals, 1);
    while (LOAD_ACQUIRE(stops) == stop) {
        futex_wait(&stops, stop, 0);
    }
    if (LOAD_RELAXED(last_resumption) == RESUME_NONE) {
        futex_wait(&full_releases, release, LINGER);
    }
    if (!interruption_undo(context, info)) {
        futex_wait(&full_releases, release, LINGER);
    }
}

// The handler stays installed afterwards, for the signals that arrive late.
static bool catch_stop_signal(void) {
    SignalAction found;
    if (!sandbox_allows_every_thread(SYS_rt_sigreturn) ||
        !signal_get_action(SIGNAL_STOP_THREAD, &found)) {
        return false;
    }
    if (found.handler == on_stop_signal) {
        return true;
    }
    displaced = found;
    return signal_catch(SIGNAL_STOP_THREAD, on_stop_signal, SA_RESTART | SA_ONSTACK, ~(SignalSet)0);
}

static bool has_ended(const ThreadList *list, int pid, const StoppedThread *thread) {
    TaskState state = thread_list_state(list, thread->listed_id);
    return state == TASK_UNKNOWN ? !process_thread_exists(pid, thread->id) : state == TASK_ENDED;
}

// Adds a listed thread to the world, and signals it if it is another thread of the program's.
static void ask_to_stop(World *world, const ThreadList *list, int listed_id, int pid, int self) {
    StoppedThread *thread = &world->threads[world->count];
    int id = thread_list_id(list, listed_id);
    if (id == 0 || id == self || thread_list_state(list, listed_id) == TASK_KERNELS_OWN) {
        *thread = (StoppedThread){.listed_id = listed_id, .state = THREAD_GIVEN_UP};
        STORE_RELEASE(world->count, world->count + 1);
        return;
    }
    *thread = (StoppedThread){.id = id, .listed_id = listed_id, .state = THREAD_ASKED};
    siginfo_t info = {.si_signo = SIGNAL_STOP_THREAD, .si_code = SI_QUEUE};
    info.si_value.sival_int = (int)world->count;
    STORE_RELEASE(world->count, world->count + 1);
    bool is_caught = catch_stop_signal();
    // The look comes last, which leaves the thread the least time to enter another call.
    *interruption_sighting_in(&info) = thread_list_call(list, listed_id);
    long result =
        is_caught ? SYSTEM_CALL(SYS_rt_tgsigqueueinfo, pid, id, SIGNAL_STOP_THREAD, &info) : -EPERM;
    if (result != 0) {
        thread->state = THREAD_GIVEN_UP;
        world->missed += result != -ESRCH;
    }
}

static void await_arrivals(World *world, const ThreadList *list, int pid, size_t first) {
    uint64_t waited = 0;
    for (size_t i = first; i < world->count;) {
        StoppedThread *thread = &world->threads[i];
        uint32_t seen = LOAD_ACQUIRE(arrivals);
        if (LOAD_ACQUIRE(thread->state) >= THREAD_STOPPED) {
            i++;
        } else if (waited != 0 && has_ended(list, pid, thread)) {
            claim(thread, THREAD_GIVEN_UP);
            world->main_has_ended |= thread->id == pid;
        } else if (waited >= PATIENCE) {
            world->missed += claim(thread, THREAD_GIVEN_UP);
        } else {
            futex_wait(&arrivals, seen, POLL_INTERVAL);
            waited = LOAD_ACQUIRE(arrivals) == seen ? waited + POLL_INTERVAL : 0;
        }
    }
}

// Listings keep their order, so the search goes on from the last match.
static bool is_known(const World *world, size_t known, int listed_id, size_t *cursor) {
    for (size_t tried = 0; tried < known; tried++) {
        *cursor = (*cursor + 1) % known;
        if (world->threads[*cursor].listed_id == listed_id) {
            return true;
        }
    }
    return false;
}

// Without /proc the list is whole if libc has no more threads than were stopped, and the caller.
static bool has_every_thread(const World *world, const uint32_t *libc_thread_count) {
    size_t found = 1;
    for (size_t i = 0; i < world->count; i++) {
        found += world->threads[i].context != NULL;
    }
    return libc_thread_count != NULL && found >= LOAD_RELAXED(*libc_thread_count);
}

void world_stop(World *world, int pid, int self, const uint32_t *libc_thread_count, Arena *arena) {
    *world = (World){.is_uncounted = true};
    ThreadList list = {.listed_process = pid};
    if (!thread_list_read(&list, arena)) {
        return;
    }
    size_t capacity = 2 * list.count + SPARE_THREADS;
    world->threads = arena_take(arena, capacity, sizeof *world->threads);
    __atomic_store_n(&current, world, __ATOMIC_SEQ_CST);

    // Threads that still run may start others, so list again until nothing is new.
    for (int listing = 0; world->threads != NULL && listing < LISTING_LIMIT; listing++) {
        size_t known = world->count;
        size_t cursor = 0;
        for (size_t i = 0; i < list.count && world->count < capacity; i++) {
            if (!is_known(world, known, list.listed_ids[i], &cursor)) {
                ask_to_stop(world, &list, list.listed_ids[i], pid, self);
            }
        }
        if (world->count == known) {
            world->is_uncounted = world->count == capacity ||
                                  (list.lacks_proc && !has_every_thread(world, libc_thread_count));
            return;
        }
        await_arrivals(world, &list, pid, known);
        if (!thread_list_read(&list, arena)) {
            return;
        }
    }
}

void world_resume(Resumption resumption) {
    __atomic_store_n(&current, NULL, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&visitors, __ATOMIC_SEQ_CST) != 0) {
        futex_wait(&visitors, 1, MILLISECOND);
    }
    STORE_RELAXED(last_resumption, resumption);
    if (resumption == RESUME_ALL) {
        __atomic_add_fetch(&full_releases, 1, __ATOMIC_RELEASE);
        futex_wake(&full_releases, INT_MAX);
    }
    __atomic_add_fetch(&stops, 1, __ATOMIC_RELEASE);
    futex_wake(&stops, INT_MAX);
}
