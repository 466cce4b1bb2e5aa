#include "scan/roots.h"

#include "base/sort.h"
#include "core/block.h"
#include "core/own_ranges.h"
#include "os/kernel_words.h"
#include "os/process.h"
#include "os/signal_stack.h"
#include "scan/libc_state.h"
#include "scan/reading.h"
#include "scan/root_regions.h"
#include "trace/module.h"

typedef struct {
    const AddressSpace *space;
    Scanner *scanner; // NULL if the roots go to `visit`
    void (*visit)(Range words, void *context);
    void *context;
    Arena *arena;
    LiveThread *threads;
    size_t thread_count;
    int *thread_of_mapping; // whose stack each mapping is, or 0
    Ranked *holes;          // what is no root: start and end
    size_t hole_count;
    size_t hole_capacity;
    bool lacks_holes;
    bool has_dead_stacks;
} Roots;

static void add_hole(Range hole, void *context) {
    Roots *roots = context;
    if (hole.start >= hole.end) {
        return;
    }
    Ranked *holes = arena_grow(roots->arena, roots->holes, &roots->hole_capacity,
                               roots->hole_count + 1, sizeof *holes);
    if (holes == NULL) {
        roots->lacks_holes = true;
    } else {
        roots->holes = holes;
        holes[roots->hole_count++] = (Ranked){hole.start, hole.end};
    }
}

static void add_arena_hole(void *start, size_t size, void *roots) {
    add_hole((Range){(uintptr_t)start, (uintptr_t)start + size}, roots);
}

// The arguments and the environment outlive a main thread that has ended.
static void add_ended_main_stack(Roots *roots) {
    const AddressSpace *space = roots->space;
    const Mapping *stack = address_space_after(space, process_stack_base());
    if (stack != NULL && roots->thread_of_mapping[stack - space->list] == 0) {
        add_hole((Range){stack->range.start, process_stack_base()}, roots);
    }
}

static void add_puddles_own(Roots *roots) {
    own_ranges_each(add_hole, roots);
    // Whatever the arena maps from here on is missing from the list of mappings too.
    arena_each_mapping(roots->arena, add_arena_hole, roots);
}

static void add_thread(Roots *roots, LiveThread thread) {
    roots->threads[roots->thread_count++] = thread;
    if (thread.stack != NULL) {
        roots->thread_of_mapping[thread.stack - roots->space->list] = thread.id;
        add_hole((Range){thread.stack->range.start, thread.live_from}, roots);
    }
}

// The kind of root that `range` begins with. Ends the range where that kind does.
static RootKind classify(Range *range, int thread) {
    Module module;
    const ElfW(Phdr) *segment = NULL;
    if (thread == 0 && module_containing(range->start, &module)) {
        // A segment's mapping begins on the page boundary before it.
        uintptr_t page_end = round_up(range->start + 1, page_size()) - 1;
        segment = module_segment_at(&module, range->start);
        segment = segment != NULL ? segment : module_segment_at(&module, page_end);
    }
    if (segment == NULL) {
        return thread != 0 ? ROOT_THREAD : ROOT_MAPPING;
    }
    range->end = MIN(range->end, round_up(module_segment_range(&module, segment).end, page_size()));
    return ROOT_GLOBAL;
}

static void read_if_kind(const Roots *roots, Range rest, int thread, RootKind wanted) {
    if (roots->scanner == NULL && rest.start < rest.end) {
        reading_each_part(roots->space, rest, roots->visit, roots->context);
        return;
    }
    while (rest.start < rest.end) {
        Range part = rest;
        if (classify(&part, thread) == wanted) {
            scanner_read_root(roots->scanner, part, wanted, thread);
        }
        rest.start = part.end;
    }
}

static void read_mappings(const Roots *roots, RootKind wanted) {
    const AddressSpace *space = roots->space;
    size_t hole = 0;
    uintptr_t covered = 0; // the holes so far reach up to here
    for (size_t i = 0; i < space->count; i++) {
        Range range = space->list[i].range;
        if (!space->list[i].writable && !space->list[i].anonymous) {
            continue;
        }
        for (; hole < roots->hole_count && roots->holes[hole].key < range.end; hole++) {
            read_if_kind(roots, (Range){MAX(range.start, covered), roots->holes[hole].key},
                         roots->thread_of_mapping[i], wanted);
            covered = MAX(covered, roots->holes[hole].value);
        }
        read_if_kind(roots, (Range){MAX(range.start, covered), range.end},
                     roots->thread_of_mapping[i], wanted);
    }
}

// A stack that is a block or an item, or one of Puddle's alternate stacks, is not read as a root.
static void read_borrowed_stack(Scanner *scanner, const LiveThread *thread) {
    size_t index;
    Puddle *puddle = scanner_find(scanner, thread->registers.value[REGISTER_SP], &index);
    if (puddle != NULL) {
        const char *start = scanner_block(scanner, puddle, index).start;
        scanner_read_words(scanner, (Range){(uintptr_t)&start, (uintptr_t)(&start + 1)});
    }
    Range lent = signal_stack_around(thread->live_from);
    if (lent.end != 0) {
        scanner_read_words(scanner, (Range){thread->live_from, lent.end});
    }
}

static Range general_registers(const LiveThread *thread) {
    uintptr_t registers = (uintptr_t)thread->registers.value;
    return (Range){registers, registers + sizeof thread->registers.value};
}

static void read_registers(Scanner *scanner, const LiveThread *thread) {
    scanner->holder = holders_root(&scanner->holders, ROOT_THREAD, (uintptr_t)thread->id);
    scanner_read_words(scanner, general_registers(thread));
    scanner_read_words(scanner, thread->vector_registers);
    read_borrowed_stack(scanner, thread);
}

static void read_region(Range region, void *scanner) {
    scanner_read_root(scanner, region, ROOT_MAPPING, 0);
}

static void read_kernel_word(uintptr_t word, void *scanner) {
    scanner_read_kernel_word(scanner, word);
}

// Finds the threads and the holes. False if memory ran out.
static bool survey_roots(Roots *roots, const World *world, const Viewpoint *viewpoint, int self) {
    const AddressSpace *space = roots->space;
    roots->threads = arena_take(roots->arena, world->count + 1, sizeof(LiveThread));
    roots->thread_of_mapping = arena_take(roots->arena, space->count, sizeof(int));
    if (roots->threads == NULL || roots->thread_of_mapping == NULL) {
        return false;
    }
    add_thread(roots, live_thread_self(space, viewpoint, self != 0 ? self : -1));
    for (size_t i = 0; i < world->count; i++) {
        if (world->threads[i].context != NULL) {
            add_thread(roots, live_thread_stopped(space, &world->threads[i]));
        }
    }
    roots->has_dead_stacks = !libc_state_each_dead_stack(space, add_hole, roots);
    if (world->main_has_ended) {
        add_ended_main_stack(roots);
    }
    add_puddles_own(roots);
    sort_ascending(roots->holes, roots->hole_count);
    return !roots->lacks_holes;
}

bool roots_each(const AddressSpace *space, const World *world, const Viewpoint *viewpoint, int self,
                Arena *arena, void (*visit)(Range words, void *context), void *context) {
    Roots roots = {.space = space, .visit = visit, .context = context, .arena = arena};
    if (!survey_roots(&roots, world, viewpoint, self)) {
        return false;
    }
    read_mappings(&roots, ROOT_NONE);
    for (const LiveThread *thread = roots.threads; thread < roots.threads + roots.thread_count;
         thread++) {
        visit(general_registers(thread), context);
        visit(thread->vector_registers, context);
        visit((Range){thread->live_from, signal_stack_around(thread->live_from).end}, context);
        visit((Range){(uintptr_t)&thread->signal_stack, (uintptr_t)(&thread->signal_stack + 1)},
              context);
    }
    return true;
}

bool roots_scan(Scanner *scanner, const World *world, const Viewpoint *viewpoint, int self,
                Arena *arena) {
    Roots roots = {.space = scanner->space, .scanner = scanner, .arena = arena};
    libc_state_skip_dropped(scanner, viewpoint, arena);
    if (!survey_roots(&roots, world, viewpoint, self)) {
        return false;
    }
    scanner->reads_dead_stacks = roots.has_dead_stacks;

    read_mappings(&roots, ROOT_GLOBAL);
    scanner_finish(scanner);
    for (size_t i = 0; i < roots.thread_count; i++) {
        read_registers(scanner, &roots.threads[i]);
    }
    read_mappings(&roots, ROOT_THREAD);
    scanner_finish(scanner);
    if (scanner->unreached != 0) {
        read_mappings(&roots, ROOT_MAPPING);
        root_regions_each(read_region, scanner);
        scanner_finish(scanner);
    }
    if (scanner->unreached != 0) {
        scanner->holder = holders_root(&scanner->holders, ROOT_RUNTIME, 0);
        for (size_t i = 0; i < roots.thread_count; i++) {
            scanner_read_kernel_word(scanner, roots.threads[i].signal_stack);
        }
        kernel_words_each(scanner->space, arena, read_kernel_word, scanner);
    }
    return true;
}
