#include "example.h"

#include <stdio.h>

#include "base/numbers.h"
#include "options/span.h"
#include "snapshot/measure.h"

Arena example_arena;
Snapshot example;

enum { PROGRAM = 1, LIBC };

static TextId save(Span text) {
    return snapshot_save_text(&example, strndupa(text.start, text.size));
}

static void add_module(const char *path, const char *build_id) {
    SnapshotModule module = {.path = save(span_of(path)), .build_id = save(span_of(build_id))};
    *snapshot_add_modules(&example, 1) = module;
}

void example_start(void) {
    arena_release(&example_arena);
    cr_assert(snapshot_init(&example, &example_arena));
    example.process = (SnapshotProcess){.pid = 412,
                                        .parent_pid = 400,
                                        .program = save(span_of("app")),
                                        .command = save(span_of("./app input.txt")),
                                        .ending = ENDING_EXIT,
                                        .scan = SCAN_COMPLETE,
                                        .mappings_known = KNOWS_MAPPED,
                                        .duration = 10 * SECOND};
    add_module("/opt/app", "0123abcd");
    add_module("/lib/libc.so.6", "");
}

static uint32_t add_frame(Span text) {
    SnapshotFrame frame = {.offset = 0x1000 + example.frames.count,
                           .module = span_take(&text, "libc:") ? LIBC : PROGRAM,
                           .first_symbol = (uint32_t)example.symbols.count};
    if (span_take(&text, "0x")) {
        span_take_number(&text, 16, &frame.offset);
    }
    for (; text.size != 0; frame.symbol_count++) {
        Span names = span_take_until(&text, ';');
        SnapshotSymbol symbol = {.name = save(span_take_until(&names, '=')), .line = 7};
        symbol.linkage_name = save(names);
        symbol.file = frame.module == PROGRAM ? save(span_of("src/app.c")) : 0;
        *snapshot_add_symbols(&example, 1) = symbol;
    }
    *snapshot_add_frames(&example, 1) = frame;
    return (uint32_t)example.frames.count - 1;
}

uint32_t example_site(const char *stack) {
    SnapshotSite site = {.id = 0xabc000 + example.sites.count,
                         .first_frame = (uint32_t)example.stacks.count,
                         .mean_lifetime = UNMEASURED};
    for (Span rest = span_of(stack); rest.size != 0; site.frame_count++) {
        uint32_t frame = add_frame(span_take_until(&rest, '|'));
        *snapshot_add_stacks(&example, 1) = frame;
    }
    *snapshot_add_sites(&example, 1) = site;
    return (uint32_t)example.sites.count - 1;
}

uint32_t example_blocks(const char *stack, LeakKind kind, uint64_t bytes, uint64_t blocks) {
    uint32_t index = example_site(stack);
    SnapshotSite *site = &example.sites.rows[index];
    site->live = site->leaks[kind] = (Amount){bytes, blocks};
    site->allocations = blocks;
    site->allocated = site->at_peak = bytes;
    site->smallest = site->largest = bytes / blocks;
    SnapshotProcess *process = &example.process;
    amount_add(&process->leaks[kind], site->live);
    amount_add(&process->live, site->live);
    process->allocations += blocks;
    process->allocated = process->peak = process->live.bytes;
    process->sizes[floor_log2(site->largest | 1)] += blocks;
    return index;
}

SnapshotError *example_error(ErrorKind kind, const char *allocated_at, const char *found_at) {
    SnapshotError *error = snapshot_add_errors(&example, 1);
    *error = (SnapshotError){.kind = kind, .count = 1, .block_size = 24, .address = 0x5000};
    error->allocated_at = allocated_at != NULL ? example_site(allocated_at) : 0;
    if (found_at != NULL) {
        error->found_at = example_site(found_at);
        example.sites.rows[error->found_at].call = CALL_FREE;
    }
    example.process.error_total++;
    return error;
}

static uint32_t add_growing_site(void) {
    uint32_t table = example_blocks("make_table|main", LEAK_REACHABLE, 8 * MIB, 1);
    uint32_t entries = example_blocks("xmalloc|add_entry|main", LEAK_REACHABLE, 240000, 10000);
    uint32_t global = add_frame(span_of("cache"));
    example.frames.rows[global].is_data = true;
    SnapshotHolder *chain = snapshot_add_holders(&example, 3);
    chain[0] = (SnapshotHolder){.root = ROOT_GLOBAL, .where = global};
    chain[1] = (SnapshotHolder){.parent = 1, .site = table, .held = {8 * MIB, 1}};
    chain[2] = (SnapshotHolder){.parent = 2, .site = entries, .held = {240000, 10000}};
    example.sites.rows[table].holder = 2;
    example.sites.rows[entries].holder = 3;
    example.sites.rows[entries].rising_time = 9 * SECOND;
    return entries;
}

void example_fill(void) {
    uint32_t lost = example_blocks(
        "libc:strdup|parse;load|main|libc:0x27249|libc:__libc_start_main", LEAK_LOST, 40, 1);
    example.sites.rows[lost].mark = save(span_of("[Config/load]"));
    uint32_t growing = add_growing_site();
    SnapshotError *error = example_error(ERROR_OVERFLOW, "make_name|main", "drop_name|main");
    error->offset = 24;
    error->extent = 1;
    snapshot_note(&example, "An example.");
    SnapshotPool pools[] = {{0, false, 32, UNMEASURED, {240000, 10000}, 20000, 10},
                            {save(span_of("nodes")), true, 24, 500, {0, 0}, 0, 0}};
    memcpy(snapshot_add_pools(&example, 2), pools, sizeof pools);
    SnapshotPuddle puddle = {.address = 0x10000, .slots = save(span_of("aalf.."))};
    *snapshot_add_puddles(&example, 1) = puddle;
    SnapshotRule rule = {save(span_of("leak:old")), save(span_of("app.supp:3")), {16, 2}, 0};
    *snapshot_add_rules(&example, 1) = rule;
    for (uint32_t i = 1; i <= 2; i++) {
        *snapshot_add_threads(&example, 1) =
            (SnapshotThread){{411 + i, 0, 5001, 4 * MIB, 0, 0}, ""};
        *snapshot_add_timeline(&example, 1) =
            (SnapshotPoint){i * SECOND, i * MIB, UNMEASURED, {MIB}, {growing}};
    }
    SnapshotProcess *process = &example.process;
    process->hidden = rule.blocks;
    process->thread_total = 2;
    process->hash_lookups = 8107;
    process->lifetimes[1] = 64;
    process->memory = (SnapshotMemory){.resident = 4 * MIB,
                                       .requested = process->live.bytes,
                                       .untouched = 7 * MIB,
                                       .walls = 80000,
                                       .metadata = MIB,
                                       .not_heap = UNMEASURED};
}

Buffer example_buffer(void) {
    Buffer buffer = {.arena = &example_arena};
    cr_assert(buffer_reserve(&buffer, 0));
    return buffer;
}

const char *example_text(TextStyle style) {
    Buffer out = example_buffer();
    text_section(&out, &example, &style);
    return out.bytes;
}
