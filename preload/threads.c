// A new thread gets its signal stack and its creator's seccomp filters before it runs any of the
// program's code, though it may never allocate.
//
// Both wrappers end in a jump, so that no stack shows a frame of Puddle's, and the thread's
// argument is never stored. A start routine is therefore swapped for one of a fixed set of openers,
// each of which stands for one routine under one set of filters.
#include <pthread.h>
#include <threads.h>

#include "interpose.h"
#include "os/sandbox.h"
#include "os/signal_stack.h"
#include "process/life.h"
#include "process/requests.h"

#define OPENER_COUNT 128

typedef void *Routine(void *argument);

typedef struct {
    Routine *routine;
    Exemptions exemptions;
} Opening;

static Opening openings[OPENER_COUNT];
static size_t opening_count;

SLOW_PATH static Routine *prepare_thread(const Opening *opening) {
    sandbox_inherit(opening->exemptions);
    signal_stack_borrow();
    return opening->routine;
}

SLOW_PATH static void *open_thread(void *argument, const Opening *opening) {
    return prepare_thread(opening)(argument);
}

// clang-format off
#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define EACH_OCTAL_INDEX(each) \
    EIGHT(each, 000) EIGHT(each, 001) EIGHT(each, 002) EIGHT(each, 003) \
    EIGHT(each, 004) EIGHT(each, 005) EIGHT(each, 006) EIGHT(each, 007) \
    EIGHT(each, 010) EIGHT(each, 011) EIGHT(each, 012) EIGHT(each, 013) \
    EIGHT(each, 014) EIGHT(each, 015) EIGHT(each, 016) EIGHT(each, 017)
#define DEFINE_OPENER(index) \
    static void *opener_##index(void *argument) { return open_thread(argument, &openings[index]); }
#define LIST_OPENER(index) opener_##index,

EACH_OCTAL_INDEX(DEFINE_OPENER)
static Routine *const OPENERS[] = {EACH_OCTAL_INDEX(LIST_OPENER)};
// clang-format on

static_assert(COUNT_OF(OPENERS) == OPENER_COUNT);

// Once the openers are used up, a thread gets its signal stack when it first allocates.
SLOW_PATH static Routine *opener_for(Routine *routine) {
    if (!life_has_started()) {
        return routine;
    }
    Exemptions exemptions = sandbox_exemptions();
    for (size_t i = 0; i < OPENER_COUNT && i < LOAD_RELAXED(opening_count); i++) {
        if (LOAD_ACQUIRE(openings[i].routine) == routine && openings[i].exemptions == exemptions) {
            return OPENERS[i];
        }
    }
    size_t index = ATOMIC_ADD(opening_count, 1) - 1;
    if (index >= OPENER_COUNT) {
        return routine;
    }
    openings[index].exemptions = exemptions;
    STORE_RELEASE(openings[index].routine, routine);
    return OPENERS[index];
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, Routine *routine,
                          void *argument) {
    return NEXT(pthread_create)(thread, attributes, opener_for(routine), argument);
}

// An opener passes its routine's result on untouched, whatever its type.
EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
    void *untyped = routine;
    untyped = opener_for(untyped);
    return NEXT(thrd_create)(thread, untyped, argument);
}

// libc takes over the signal for requests when it first cancels a thread.
EXPORT int pthread_cancel(pthread_t thread) {
    int result = NEXT(pthread_cancel)(thread);
    requests_listen();
    return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
