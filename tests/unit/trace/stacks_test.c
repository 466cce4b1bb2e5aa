// Every way that Puddle has of reading a stack, against libgcc's, on random chains of calls.
#include "support.h"

#include <alloca.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>

#include "trace/rules.h"
#include "trace/trail.h"
#include "trace/unwind.h"

#define NOINLINE __attribute__((noinline))

// Follows a call, so that it is not turned into a jump.
#define KEEP_FRAME(local) __asm__ volatile("" : : "r"(local) : "memory")

static uintptr_t addresses[1 << 16];
static uint32_t address_count;

static uint32_t number_address(uintptr_t address) {
    addresses[0] = address;
    uint32_t number = address_count;
    while (addresses[number] != address) {
        number--;
    }
    if (number == 0) {
        addresses[number = ++address_count] = address;
    }
    return number;
}

static Walk walk;
static TrailCache trails;
static size_t depth = DEPTH_LIMIT;
static size_t trails_found;
static size_t stacks_checked;

static void start(void) {
    rules_start(number_address);
    trail_cache_init(&trails);
}

TestSuite(stacks, .init = start);

// libgcc lists the code through which a handler returns, which is no frame of the program.
static size_t ask_libgcc(uintptr_t from, uintptr_t *expected) {
    void *frames[DEPTH_LIMIT];
    int count = backtrace(frames, DEPTH_LIMIT);
    size_t kept = 0;
    bool is_at_signal = false;
    for (int i = 0; i < count; i++) {
        uintptr_t pc = (uintptr_t)frames[i];
        bool is_trampoline = arch_is_signal_return(pc);
        if (!is_trampoline && (kept != 0 || pc == from)) {
            expected[kept++] = pc - !is_at_signal;
        }
        is_at_signal = is_trampoline;
    }
    return kept;
}

NOINLINE static void check_stack(void) {
    Caller caller = CALLER;
    uintptr_t expected[DEPTH_LIMIT];
    size_t count = ask_libgcc(caller.pc, expected);
    walk_stack(&walk, caller, depth);
    CHECK(walk.frame_count == MIN(count, depth) && walk.is_cut == (count > depth));
    uint64_t digest = 0;
    for (size_t i = 0; i < walk.frame_count; i++) {
        CHECK(addresses[walk.frames[i]] == expected[i]);
        digest = hash_step(digest, expected[i]);
    }

    TrailEnd end;
    const Trail *trail = trail_search(&trails, caller, trail_tag(depth), &end);
    CHECK(trail == NULL || trail->number == (uint32_t)(digest >> 32));
    trails_found += trail != NULL;
    if (trail == NULL) {
        trail_remember(&trails, end, caller, trail_tag(depth), &walk, (uint32_t)(digest >> 32),
                       NULL);
    }

    Unwinder unwinder;
    unwinder_start_here(&unwinder, &walk.reader);
    UnwindResult result;
    size_t seen = 0;
    while ((result = unwinder_step(&unwinder)) == UNWIND_STEPPED) {
        if (!arch_is_signal_return(unwinder.registers.pc)) {
            CHECK(seen < count && unwinder_address(&unwinder) == expected[seen]);
            seen++;
        }
    }
    CHECK(result == UNWIND_OUTERMOST && seen == count);
    stacks_checked++;
}

static size_t calls_left;
static size_t shape_count;
static void descend(void);

NOINLINE static void plain(void) {
    descend();
    KEEP_FRAME(1);
}

// Its stack differs from plain's in nothing but a return address.
NOINLINE static void plain_twin(void) {
    descend();
    KEEP_FRAME(2);
}

NOINLINE static void variable_sized(void) {
    char *local = alloca(16 + 16 * random_below(3));
    descend();
    KEEP_FRAME(local);
}

NOINLINE static void large(void) {
    char local[70000];
    descend();
    KEEP_FRAME(local);
}

NOINLINE static void realigned(void) {
    alignas(128) char aligned[128];
    char *local = alloca(16 + 16 * random_below(3));
    descend();
    KEEP_FRAME(aligned);
    KEEP_FRAME(local);
}

static int compare_by_descending(const void *one, const void *other) {
    descend();
    return one < other;
}

NOINLINE static void through_libc(void) {
    int items[2] = {0};
    qsort(items, 2, sizeof *items, compare_by_descending);
}

static void descend_in_handler(int number) {
    descend();
    KEEP_FRAME(number);
}

NOINLINE static void through_signal(void) {
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = descend_in_handler, .sa_flags = SA_NODEFER}, NULL);
    raise(SIGUSR1);
}

static void (*const shapes[])(void) = {plain,     plain_twin,   variable_sized, large,
                                       realigned, through_libc, through_signal};

NOINLINE static void descend(void) {
    (calls_left-- == 0 ? check_stack : shapes[random_below(shape_count)])();
    KEEP_FRAME(0);
}

static void check_chains(size_t count, size_t longest) {
    for (size_t i = 0; i < count; i++) {
        calls_left = random_below(longest + 1);
        depth = random_below(4) == 0 ? 1 + random_below(8) : DEPTH_LIMIT;
        descend();
    }
    cr_assert_eq(stacks_checked, count);
}

Test(stacks, frames_of_every_shape_are_followed) {
    // Valgrind lays out signal frames in its own way.
    shape_count = COUNT_OF(shapes) - (RUNNING_ON_VALGRIND != 0);
    check_chains(steps(3000), 10);
}

Test(stacks, trails_tell_apart_stacks_that_differ_in_one_word) {
    shape_count = 3;
    check_chains(steps(8000), 4);
    cr_assert_gt(trails_found, stacks_checked / 4);
}

Test(stacks, deep_stacks_that_fork_often_are_told_apart) {
    shape_count = 2;
    check_chains(steps(8000), 9);
    cr_assert_gt(trails_found, stacks_checked / 4);
}

Test(stacks, the_trails_of_many_threads_share_one_budget) {
    static TrailCache caches[40];
    walk = (Walk){.is_repeatable = true, .witness_count = WITNESS_LIMIT};
    uintptr_t stack[1] = {0};
    size_t total = 0;
    for (TrailCache *cache = caches; cache < caches + COUNT_OF(caches); cache++) {
        trail_cache_init(cache);
        for (uintptr_t pc = 1; pc < 300; pc++) {
            Caller caller = {pc, (uintptr_t)stack, 0};
            TrailEnd end;
            trail_search(cache, caller, 0, &end);
            trail_remember(cache, end, caller, 0, &walk, (uint32_t)pc, NULL);
            CHECK(trail_find(cache, caller, 0)->number == pc);
        }
        cr_assert_geq(cache->size, TRAIL_CACHE_OWN_SIZE);
        total += cache->size;
    }
    cr_assert_eq(caches[0].size, MIB);
    cr_assert_leq(total, TRAIL_CACHES_BUDGET + COUNT_OF(caches) * TRAIL_CACHE_OWN_SIZE);
}

Test(stacks, discarded_trails_are_not_found_and_can_be_learnt_again) {
    walk = (Walk){.is_repeatable = true, .witness_count = WITNESS_LIMIT};
    uintptr_t stack[1] = {0};
    for (uint32_t round = 0; round < 2; round++) {
        size_t forgotten = 0;
        for (uint32_t pc = 1; pc <= 500; pc++) {
            Caller caller = {pc, (uintptr_t)stack, 0};
            TrailEnd end;
            if (trail_search(&trails, caller, 0, &end) == NULL) {
                forgotten++;
                trail_remember(&trails, end, caller, 0, &walk, pc, NULL);
            }
            CHECK(trail_find(&trails, caller, 0)->number == pc);
        }
        cr_assert_gt(forgotten, 490);
        trail_cache_discard(&trails);
    }
}

Test(stacks, a_run_of_readable_pages_ends_at_the_first_that_is_not_known) {
    char *pages = pages_map(4 * page_size());
    cr_assert(pages_protect(pages + 2 * page_size(), page_size(), PROT_NONE));
    uintptr_t start = (uintptr_t)pages;
    StackReader reader = {0};
    cr_assert_eq(stack_readable_end(&reader, start + 8), start);
    for (uintptr_t at = start, word; at < start + 4 * page_size(); at += SMALLEST_PAGE_SIZE) {
        stack_read(&reader, at, &word);
    }
    cr_assert_eq(stack_readable_end(&reader, start + 8), start + 2 * page_size());
    cr_assert_eq(stack_readable_end(&reader, start + 3 * page_size()), start + 4 * page_size());
}

Test(stacks, rules_are_learnt_again_once_forgotten) {
    shape_count = 1;
    check_chains(10, 3);
    cr_assert_gt(rule_table->count, 0);
    rules_forget();
    cr_assert_eq(rule_table->count, 0);
    stacks_checked = 0;
    check_chains(10, 3);
}

// Small numbers would not do: Valgrind loads code there, which may end a stack for real.
#define UNMAPPED ((uintptr_t)1 << 44)

Test(stacks, junk_ends_a_walk_and_marks_it_cut) {
    VALGRIND_DISABLE_ERROR_REPORTING; // the kernel is asked about bad addresses
    uintptr_t *junk = (uintptr_t *)map_small_pages(2);
    size_t words = page_size() / sizeof *junk;
    pages_protect(junk + words, page_size(), PROT_NONE);
    for (size_t round = 0; round < steps(4000); round++) {
        for (size_t i = words - 64; i < words; i++) {
            const uintptr_t choices[] = {(uintptr_t)shapes[random_below(5)] + 1 + random_below(40),
                                         (uintptr_t)&junk[words - random_below(64)],
                                         UNMAPPED + random_size(30)};
            junk[i] = choices[random_below(COUNT_OF(choices))];
        }
        walk_stack(&walk, (Caller){junk[words - 1], (uintptr_t)&junk[words - 64], junk[words - 2]},
                   DEPTH_LIMIT);
        CHECK(walk.is_cut && walk.frame_count >= 1);
    }
    VALGRIND_ENABLE_ERROR_REPORTING;
}
