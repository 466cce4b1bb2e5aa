#include "core/stacks.h"

#include <limits.h>

#include "core/block.h"
#include "core/guard.h"
#include "core/marks.h"
#include "core/python_stacks.h"
#include "ledger/sites.h"
#include "trace/module.h"
#include "trace/rules.h"
#include "trace/unwind.h"

#define EPOCH_STEP trail_tag((uint64_t)1 << 41 | 1 << 7) // clear of marks and calls
// What sets a trail's tag apart, besides its call.
#define TAG_SAMPLED trail_tag(CALL_KINDS)
#define TAG_PYTHON trail_tag(2 * CALL_KINDS)
#define KNOWN_MODULE_LIMIT 4096

typedef struct {
    const struct link_map *map;
    uint32_t row;
} KnownModule;

uint64_t trail_epoch;

static Lock lock;
static KnownModule known[KNOWN_MODULE_LIMIT];
static size_t known_count;
static uint32_t program_row;
static uint32_t libc_row;
static uint32_t loader_row;

static KnownModule *find_known(const void *map) {
    for (KnownModule *module = known; module < known + known_count; module++) {
        if (module->map == map) {
            return module;
        }
    }
    return NULL;
}

static uint32_t learn_module(const Module *module) {
    static char path[PATH_MAX];
    module_path(module->map, path, sizeof path);
    uint32_t row = ledger_module(path, module_build_id(module).text);
    if (known_count < KNOWN_MODULE_LIMIT) {
        known[known_count++] = (KnownModule){module->map, row};
    }
    python_stacks_meet(module->map, row);
    if (module_is_libc(module->map)) {
        STORE_RELAXED(libc_row, row);
    } else if (module_is_loader(module->map)) {
        STORE_RELAXED(loader_row, row);
    }
    return row;
}

static uint32_t module_row(const Module *module) {
    if (module_is_program(module->map) && program_row != 0) {
        return program_row;
    }
    lock_acquire(&lock);
    const KnownModule *found = find_known(module->map);
    uint32_t row = found != NULL ? found->row : learn_module(module);
    lock_release(&lock);
    return row;
}

static uint32_t name_frame(uintptr_t address) {
    Module module;
    if (!module_containing(address, &module)) {
        return ledger_frame(0, address);
    }
    if (module_is_puddle(module.map)) {
        return 0;
    }
    uint32_t row = module_row(&module);
    return ledger_frame(row, address - (row != 0 ? module.bias : 0));
}

void stacks_start(void) {
    rules_start(name_frame);
    Module program;
    module_from_map(modules_first(), &program);
    program_row = module_row(&program);
}

// Other threads may be in the middle of a trail, so theirs stay.
void stacks_stop(void) {
    ledger_sites_stop();
    if (current_thread != NULL) {
        trail_cache_discard(&current_thread->allocation_trails);
        trail_cache_discard(&current_thread->release_trails);
    }
}

static uint32_t module_of_frame(uint32_t frame) {
    return ledger_frame_module(ledger_row(TABLE_FRAMES, frame));
}

static SiteKey key_of_walk(const Walk *walk, Call call) {
    return (SiteKey){.frames = walk->frames,
                     .frame_count = walk->frame_count,
                     .call = call,
                     .flags = walk->is_cut ? SITE_IS_CUT : 0};
}

static bool is_called_by_loader(const Walk *walk) {
    uint32_t loader = LOAD_RELAXED(loader_row);
    return walk->frame_count != 0 && loader != 0 && module_of_frame(walk->frames[0]) == loader;
}

// False while the caller's blocks all get whole stacks. A call from Puddle's own code always does,
// since the frame that counts lies further out.
static bool walk_to_caller(Walk *walk, Caller caller) {
    Module module;
    if (module_containing(caller.pc, &module) && module_is_puddle(module.map)) {
        return false;
    }
    walk_stack(walk, caller, 1);
    walk->is_cut = walk->is_repeatable = true;
    walk->depends_on_fp = false;
    walk->witness_count = 0;
    return walk->frame_count != 0 && !stack_sampling_takes_caller(walk->frames[0]);
}

static uint32_t site_of_walk(Thread *thread, uint32_t pool, StackChoice choice) {
    const Walk *walk = &thread->walk;
    SiteKey key = key_of_walk(&thread->walk, thread->call);
    key.flags |= (is_called_by_loader(walk) ? SITE_IS_LOADERS : 0U) |
                 (thread->marks.ignoring_depth != 0 ? SITE_IS_IGNORED : 0U) |
                 (choice != STACK_WHOLE ? SITE_IS_SAMPLED : 0U);
    key.mark = marks_text(&thread->marks);
    key.pool = pool;
    return ledger_site(&key, &thread->tallies);
}

static uint32_t tally_of_walk(Thread *thread, uint32_t site) {
    const Walk *walk = &thread->walk;
    uint32_t tally = tally_for_site(&thread->tallies, site);
    // The blocks of a guarded site can be told from the rest of its caller's only by their stacks.
    if (is_watching() && active_options.guard.site_count != 0 && tally_at(tally)->may_be_chosen &&
        walk->frame_count != 0 && stack_sampling_keep_caller(walk->frames[0])) {
        stacks_forget_trails();
    }
    return tally;
}

SLOW_PATH static uint32_t walk_to_tally(Thread *thread, uint32_t pool, Caller caller,
                                        StackChoice choice) {
    if (choice != STACK_CALLER) {
        walk_stack(&thread->walk, caller, active_options.depth);
    } else if (!walk_to_caller(&thread->walk, caller)) {
        return 0;
    }
    return tally_of_walk(thread, site_of_walk(thread, pool, choice));
}

FAST_PATH uint64_t tag_of(const Thread *thread, uint32_t pool, StackChoice choice) {
    return allocation_tag(thread, thread->call, pool) + (choice == STACK_SAMPLED ? TAG_SAMPLED : 0);
}

FAST_PATH uint32_t tally_of_trail(Thread *thread, Trail *trail) {
    if (tally_is_shared(trail->row)) {
        trail->number = tally_instead_of_shared(&thread->tallies, trail->number);
        trail->row = tally_at(trail->number);
    }
    return trail->number;
}

// 0 if the choice is the caller alone, and that will not do.
FAST_PATH uint32_t find_tally(Thread *thread, uint32_t pool, Caller caller, StackChoice choice) {
    uint64_t tag = tag_of(thread, pool, choice);
    // The trail of a caller alone is kept as that of a stack at address 0 with no words.
    Caller start = choice == STACK_CALLER ? (Caller){.pc = caller.pc} : caller;
    TrailEnd end;
    Trail *trail = trail_search(&thread->allocation_trails, start, tag, &end);
    if (LIKELY(trail != NULL)) {
        uint32_t tally = tally_of_trail(thread, trail);
        if (choice == STACK_CALLER) {
            uint64_t key = recent_caller_key(caller.pc, tag);
            *recent_caller_at(&thread->callers, key) = (RecentCaller){key, tally_at(tally), tally};
        }
        return tally;
    }
    uint32_t tally = walk_to_tally(thread, pool, caller, choice);
    if (tally != 0) {
        trail_remember(&thread->allocation_trails, end, start, tag, &thread->walk, tally,
                       tally_at(tally));
    }
    return tally;
}

// All that a tally depends on besides the Python frames.
FAST_PATH uint64_t python_seed(const Thread *thread, uint64_t tag, uintptr_t pc, uint32_t digest) {
    return hash_step(hash_step(hash_step(0, tag), pc), (uintptr_t)thread) + digest;
}

// `python_end` is NULL if the native frames have a trail as ones that run Python code.
SLOW_PATH static uint32_t walk_to_python_tally(Thread *thread, uint32_t pool, Caller caller,
                                               StackChoice choice, const TrailEnd *python_end) {
    TrailCache *trails = &thread->allocation_trails;
    uint64_t tag = tag_of(thread, pool, choice);
    TrailEnd end;
    Trail *trail = trail_search(trails, caller, tag, &end);
    if (trail != NULL) {
        return tally_of_trail(thread, trail);
    }
    Walk *walk = &thread->walk;
    walk_stack(walk, caller, active_options.depth);
    uint32_t digest = python_stacks_digest(walk);
    PythonFrames frames = python_stacks_weave(walk);
    uint32_t tally = tally_of_walk(thread, site_of_walk(thread, pool, choice));
    if (python_end != NULL && frames != PYTHON_NO_FRAMES) {
        trail_remember(trails, *python_end, caller, tag + TAG_PYTHON, walk, digest, NULL);
    } else if (python_end != NULL && tally != 0) {
        trail_remember(trails, end, caller, tag, walk, tally, tally_at(tally));
    }
    if (frames == PYTHON_FRAMES && walk->is_repeatable) {
        python_stacks_remember(python_seed(thread, tag, caller.pc, digest), tally);
    }
    return tally;
}

// In a process that has CPython. Stacks with Python frames have trails under a tag of their own, so
// the usual search never finds them, and need know nothing of Python.
SLOW_PATH static uint32_t find_python_tally(Thread *thread, uint32_t pool, Caller caller,
                                            StackChoice choice) {
    uint64_t tag = tag_of(thread, pool, choice);
    TrailEnd end;
    const Trail *trail = trail_search(&thread->allocation_trails, caller, tag + TAG_PYTHON, &end);
    uint64_t seed = trail != NULL ? python_seed(thread, tag, caller.pc, trail->number) : 0;
    uint32_t recalled = trail != NULL ? python_stacks_recall(seed) : 0;
    if (recalled == 0) {
        return walk_to_python_tally(thread, pool, caller, choice, trail == NULL ? &end : NULL);
    }
    uint32_t tally = tally_is_shared(tally_at(recalled))
                         ? tally_instead_of_shared(&thread->tallies, recalled)
                         : recalled;
    if (tally != recalled) {
        python_stacks_remember(seed, tally);
    }
    return tally;
}

uint32_t stacks_recall_python_tally(const Thread *thread, uint64_t tag, uintptr_t pc, uintptr_t sp,
                                    uintptr_t fp) {
    const Trail *trail =
        trail_find(&thread->allocation_trails, (Caller){pc, sp, fp}, tag + TAG_PYTHON);
    return trail != NULL ? python_stacks_recall(python_seed(thread, tag, pc, trail->number)) : 0;
}

uint32_t stacks_allocation_tally(Thread *thread, uint32_t pool, Caller caller, StackChoice choice) {
    uint32_t callers = choice != STACK_WHOLE ? find_tally(thread, pool, caller, STACK_CALLER) : 0;
    if (callers != 0 && choice == STACK_CALLER) {
        return callers;
    }
    choice = callers != 0 ? STACK_SAMPLED : STACK_WHOLE;
    return UNLIKELY(cpython_is_present()) ? find_python_tally(thread, pool, caller, choice)
                                          : find_tally(thread, pool, caller, choice);
}

SLOW_PATH static uint32_t walk_to_release_site(Thread *thread, Caller caller) {
    walk_stack(&thread->walk, caller, RELEASE_DEPTH);
    SiteKey key = key_of_walk(&thread->walk, thread->call);
    return ledger_site(&key, NULL);
}

uint32_t stacks_release_site(Thread *thread, Caller caller) {
    if (is_watching()) {
        return 0;
    }
    uint64_t tag = release_tag(thread->call);
    TrailEnd end;
    const Trail *trail = trail_search(&thread->release_trails, caller, tag, &end);
    if (LIKELY(trail != NULL)) {
        return trail->number;
    }
    uint32_t site = walk_to_release_site(thread, caller);
    trail_remember(&thread->release_trails, end, caller, tag, &thread->walk, site, NULL);
    return site;
}

void stacks_forget_modules(void) {
    lock_acquire(&lock);
    known_count = 0;
    if (cpython.map != modules_first()) {
        cpython_forget(cpython.map); // the next walk through it meets it again
    }
    lock_release(&lock);
    rules_forget();
    stacks_forget_trails();
}

uint32_t stacks_site_of_walk(Walk *walk, Call call, Thread *thread) {
    python_stacks_weave(walk);
    SiteKey key = key_of_walk(walk, call);
    key.mark = thread != NULL ? marks_text(&thread->marks) : 0;
    return ledger_site(&key, NULL);
}

SLOW_PATH uint32_t stacks_site_here(Thread *thread) {
    if (!is_checking()) {
        stacks_forget_modules(); // fast mode does not see them being unloaded
    }
    walk_stack(&thread->walk, CALLER, active_options.depth);
    return stacks_site_of_walk(&thread->walk, thread->call, thread);
}

uint32_t stacks_site_at_signal(Thread *thread, const ucontext_t *context) {
    uintptr_t addresses[DEPTH_LIMIT];
    Walk *walk = &thread->walk;
    size_t count = unwind_from_signal(context, addresses, walk->stack_pointers,
                                      active_options.depth, &walk->is_cut);
    walk->crosses_signal = true;
    walk->frame_count = 0;
    for (size_t i = 0; i < count; i++) {
        walk->frames[walk->frame_count] = name_frame(addresses[i]);
        walk->stack_pointers[walk->frame_count] = walk->stack_pointers[i];
        walk->frame_count += walk->frames[walk->frame_count] != 0;
    }
    return stacks_site_of_walk(walk, thread->call, thread);
}

uint32_t stacks_calling_module(uint32_t site) {
    uint32_t frame = ledger_innermost_frame(site);
    return frame != 0 ? module_of_frame(frame) : 0;
}

bool stacks_module_exports_its_operators(uint32_t module) {
    return module != 0 && (module == program_row || module == LOAD_RELAXED(libc_row));
}

// The loader frees the link map of a module last, and loads nothing else meanwhile.
void stacks_note_loader_free(const void *block) {
    lock_acquire(&lock);
    KnownModule *module = find_known(block);
    bool may_be_module = module != NULL || known_count == KNOWN_MODULE_LIMIT;
    if (module != NULL) {
        *module = known[--known_count];
    }
    lock_release(&lock);
    if (may_be_module) {
        cpython_forget(block);
        rules_forget();
        stacks_forget_trails();
    }
}

void stacks_forget_trails(void) {
    ATOMIC_ADD(trail_epoch, EPOCH_STEP);
}

void stacks_each_lock(LockAction *action) {
    action(&lock);
}
