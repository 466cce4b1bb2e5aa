#include "model.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "chance.h"
#include "core/core.h"
#include "core/damage.h"
#include "core/marks.h"
#include "core/named_pools.h"
#include "core/presets.h"
#include "core/resize.h"
#include "heap/validate.h"
#include "ledger/errors.h"
#include "ledger/timeline.h"
#include "os/process.h"

#define NOINLINE __attribute__((noinline))
#define REQUIRE(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

#define THREADS 4
#define MARKED ((size_t)300) // bytes at each end of a block that hold its mark

typedef struct {
    pthread_mutex_t lock;
    char *start; // NULL: vacant
    size_t size;
    size_t reserved;
    Call release;
    NamedPool *pool;
    char mark;
} Place;

static Place places[1500];
static const size_t item_sizes[] = {1, 24, 100, 5000};
static NamedPool *pools[COUNT_OF(item_sizes)];
static const char *described_options;
static uint64_t allocations, allocated, errors;

[[noreturn]] static void fail(int line, const char *what) {
    fprintf(stderr, "model.c:%d, with options '%s': %s\n", line, described_options, what);
    abort();
}

void host_start(void) {}
void host_thread_starts(void) {}
bool host_record_error(const ErrorRow *error) {
    return ledger_count_error(error, &(bool){}) != 0;
}
void host_loader_allocates(void) {}
void host_pulse(uint64_t now __attribute__((unused))) {}

NOINLINE static void *call_allocate(size_t size, Call call) {
    return ALLOCATE(size, call);
}

NOINLINE static void call_release(void *block, Call call) {
    RELEASE(block, call);
}

static size_t random_request(void) {
    return random_size(random_below(40) == 0 ? 23 : random_below(4) == 0 ? 16 : 9);
}

static bool holds(const char *start, size_t size, char byte) {
    return size == 0 || (*start == byte && memcmp(start, start + 1, size - 1) == 0);
}

static void check_mark(const Place *place) {
    size_t length = MIN(place->size, MARKED);
    REQUIRE(holds(place->start, length, place->mark));
    REQUIRE(holds(place->start + place->size - length, length, place->mark));
}

// Takes note of a block whose bytes from `first_new` on are the allocator's.
static void adopt(Place *place, char *start, size_t size, size_t first_new) {
    REQUIRE(start != NULL && core_usable_size(start) == size);
    if (is_checking() && active_options.fill_new && first_new < size && size <= FULLY_FILLED_SIZE) {
        REQUIRE(
            range_is_empty(pattern_find_damage(start + first_new, size - first_new, PATTERN_NEW)));
    }
    place->start = start;
    place->size = size;
    place->mark = (char)(1 + random_below(127));
    size_t length = MIN(size, MARKED);
    memset(start, place->mark, length);
    memset(start + size - length, place->mark, length);
    ATOMIC_ADD(allocations, 1);
    ATOMIC_ADD(allocated, size);
}

NOINLINE static void fill_place(Place *place) {
    static const Call calls[] = {CALL_MALLOC,    CALL_MALLOC,   CALL_CALLOC,  CALL_NEW,
                                 CALL_NEW_ARRAY, CALL_MEMALIGN, CALL_RESERVE, CALL_POOL_ALLOC};
    Request request = {.call = calls[random_below(COUNT_OF(calls))], .size = random_request()};
    size_t alignment = BLOCK_ALIGNMENT;
    char *start;
    place->pool = NULL;
    if (request.call == CALL_POOL_ALLOC) {
        size_t which = random_below(COUNT_OF(pools));
        place->pool = pools[which];
        request.size = item_sizes[which];
        alignment = request.size & -request.size;
        start = named_pool_allocate(place->pool, CALLER.pc, CALLER.sp, CALLER.fp);
    } else if (request.call == CALL_MEMALIGN) {
        alignment = request.alignment = BLOCK_ALIGNMENT << random_size(4);
        void *aligned;
        start = fast_mode_allocate(&request, &aligned)
                    ? aligned
                    : preset_allocate_aligned(request.size, alignment, request.call, CALLER.pc,
                                              CALLER.sp, CALLER.fp);
    } else if (request.call == CALL_RESERVE) {
        request.room = request.size + random_request();
        start = allocate_block(&request, CALLER);
    } else {
        start = call_allocate(request.size, request.call);
    }
    REQUIRE((uintptr_t)start % alignment == 0);
    REQUIRE(request.call != CALL_CALLOC || holds(start, request.size, 0));
    place->reserved = request.room;
    place->release = request.call == CALL_NEW         ? CALL_DELETE
                     : request.call == CALL_NEW_ARRAY ? CALL_DELETE_ARRAY
                                                      : CALL_FREE;
    adopt(place, start, request.size, request.call == CALL_CALLOC ? request.size : 0);
}

NOINLINE static void resize(Place *place) {
    if (random_below(50) == 0) {
        size_t impossible = SIZE_MAX >> random_below(12);
        REQUIRE(resize_block(place->start, impossible, CALLER) == NULL && errno == ENOMEM);
        return;
    }
    const size_t choices[] = {random_request(), place->size + random_below(40),
                              place->size - random_below(place->size / 2 + 1), place->reserved};
    size_t size = choices[random_below(COUNT_OF(choices))];
    size = MAX(size, 1);
    char *start = resize_block(place->start, size, CALLER);
    REQUIRE(start != NULL && (size > place->reserved || start == place->start));
    REQUIRE(holds(start, MIN(MIN(size, place->size), MARKED), place->mark));
    REQUIRE(size < place->size || place->size == 0 || start[place->size - 1] == place->mark);
    place->reserved = size > place->reserved ? 0 : place->reserved;
    place->pool = start == place->start ? place->pool : NULL;
    adopt(place, start, size, place->size);
}

static void empty_place(Place *place) {
    call_release(place->start, place->release);
    place->start = NULL;
}

// Ends with the block released.
static void misuse(Place *place) {
    char *start = place->start;
    size_t kind = random_below(5);
    bool is_guarded = active_options.guard.enabled;
    if (kind == 0 && place->size > 1) {
        call_release(start + 1 + random_below(place->size - 1), place->release);
        check_mark(place);
    } else if (kind == 1 && has_walls() && !is_guarded) {
        start[place->size] = 0;
    } else if (kind == 2 && has_walls() && !is_guarded) {
        start[-1] = 0;
    } else if (kind == 3 && is_checking()) {
        place->release = place->release == CALL_DELETE ? CALL_DELETE_ARRAY : CALL_DELETE;
    } else {
        call_release(start, place->release);
    }
    empty_place(place);
    REQUIRE(ledger_error_total() == ++errors);
}

static void count_item(void *item __attribute__((unused)), void *count) {
    ++*(size_t *)count;
}

NOINLINE static void use_a_pool_of_its_own(void) {
    size_t item_size = 1 + random_size(12);
    NamedPool *pool = named_pool_create("brief", item_size);
    size_t count = random_size(8);
    for (size_t i = 0; i < count; i++) {
        memset(named_pool_allocate(pool, CALLER.pc, CALLER.sp, CALLER.fp), 1, item_size);
    }
    named_pool_destroy(pool, CALLER);
    ATOMIC_ADD(allocations, count);
    ATOMIC_ADD(allocated, count * item_size);
}

static void reclaim(void) {
    Thread *thread = thread_enter(CALL_API);
    core_reclaim(thread);
    thread_leave(thread);
}

static void take_step(Place *place, bool misuses) {
    size_t choice = random_below(100);
    if (place->start == NULL && choice < 10) {
        marks_push("Model", choice < 5 ? "one" : "other");
        fill_place(place);
        marks_pop();
        return;
    }
    if (place->start == NULL) {
        fill_place(place);
        return;
    }
    check_mark(place);
    if (choice < 40 && place->release == CALL_FREE) {
        resize(place);
    } else if (choice < 45) {
        REQUIRE(core_ignore(place->start));
    } else if (choice < 48 && misuses) {
        misuse(place);
    } else {
        empty_place(place);
    }
}

void model_run(unsigned seed, size_t steps, bool misuses) {
    static void (*const rare_calls[])(void) = {use_a_pool_of_its_own, reclaim};
    random_seed = seed;
    for (size_t step = 0; step < steps; step++) {
        Place *place = &places[random_below(COUNT_OF(places))];
        pthread_mutex_lock(&place->lock);
        take_step(place, misuses);
        pthread_mutex_unlock(&place->lock);
        if (random_below(2000) == 0) {
            rare_calls[random_below(COUNT_OF(rare_calls))]();
            core_trim();
        }
    }
}

static void *run_thread(void *steps) {
    static unsigned last_seed;
    model_run(ATOMIC_ADD(last_seed, 1), *(const size_t *)steps, false);
    return NULL;
}

void model_run_on_threads(unsigned waves, size_t steps) {
    for (unsigned wave = 0; wave < waves; wave++) {
        pthread_t threads[THREADS];
        for (size_t i = 0; i < THREADS; i++) {
            REQUIRE(pthread_create(&threads[i], NULL, run_thread, &steps) == 0);
        }
        for (size_t i = 0; i < THREADS; i++) {
            pthread_join(threads[i], NULL);
        }
        model_validate();
    }
}

static void refuse_option(const char *message, void *context __attribute__((unused))) {
    fail(__LINE__, message);
}

void model_start(const char *options) {
    described_options = options;
    options_set_defaults(&active_options);
    options_parse(&active_options, "log=/dev/null:names=never", refuse_option, NULL);
    options_parse(&active_options, options, refuse_option, NULL);
    process_note_own_id();
    REQUIRE(ledger_start(NULL) && core_start());
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        pthread_mutex_init(&places[i].lock, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        pools[i] = named_pool_create("lasting", item_sizes[i]);
    }
}

static void refuse_finding(const Finding *finding __attribute__((unused)), void *context) {
    fail(__LINE__, context);
}

static void require_no_problem(const char *problem) {
    if (problem != NULL) {
        fail(__LINE__, problem);
    }
}

static Amount live_in_heap(void) {
    Amount live = {0};
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        if (is_checking()) {
            damage_inspect_puddle(puddle, &(Inspection){refuse_finding, "damage", false});
        }
        for (size_t index = 0; index < puddle_used_count(puddle); index++) {
            Block block = block_at(puddle, index);
            if (record_is_live(block_record(block))) {
                live.bytes += block_size(block, block_record(block));
                live.blocks++;
            }
        }
    }
    return live;
}

static void check_counts(Amount live) {
    LedgerThread sum = {0};
    for (uint32_t index = 1; index < ledger.counts[TABLE_THREADS]; index++) {
        const LedgerThread *row = ledger_row(TABLE_THREADS, index);
        sum.allocations += row->allocations;
        sum.allocated += row->allocated;
        sum.frees += row->frees;
    }
    REQUIRE(sum.allocations == allocations && sum.allocated == allocated);
    REQUIRE(sum.frees == allocations - live.blocks && ledger_totals().live.bytes == live.bytes);
    uint64_t by_site = 0;
    for (uint32_t index = 1; index < ledger.counts[TABLE_TALLIES]; index++) {
        by_site += tally_at(index)->allocated - tally_at(index)->freed;
    }
    REQUIRE(!is_checking() || by_site == live.bytes);
    REQUIRE(ledger_error_total() == errors);
}

void model_validate(void) {
    require_no_problem(heap_validate());
    for (const Thread *seat = threads_first(); seat != NULL; seat = seat->next_thread) {
        require_no_problem(cache_validate(&seat->cache));
    }
    Amount expected = {0};
    for (const Place *place = places; place < places + COUNT_OF(places); place++) {
        if (place->start != NULL) {
            check_mark(place);
            expected.bytes += place->size;
            expected.blocks++;
        }
    }
    Amount live = live_in_heap();
    REQUIRE(live.bytes == expected.bytes && live.blocks == expected.blocks);
    check_counts(live);
    for (size_t i = 0; i < COUNT_OF(pools) && pools[i] != NULL; i++) {
        size_t items = 0;
        named_pool_each(pools[i], count_item, &items);
        for (const Place *place = places; place < places + COUNT_OF(places); place++) {
            items -= place->start != NULL && place->pool == pools[i];
        }
        REQUIRE(items == 0);
    }
}

NOINLINE void model_finish(void) {
    for (Place *place = places; place < places + COUNT_OF(places); place++) {
        if (place->start != NULL && place->pool == NULL) {
            empty_place(place);
        }
        place->start = NULL;
    }
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        named_pool_destroy(pools[i], CALLER);
        pools[i] = NULL;
    }
    model_validate();
    reclaim();
    REQUIRE(puddles_next(&(size_t){0}) == NULL);
}
