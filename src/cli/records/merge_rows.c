#include "cli/records/merge_rows.h"

#include <string.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "snapshot/measure.h"

// One part on its way in, with where each of its rows went.
typedef struct {
    RowMerger *merger;
    Snapshot *whole;
    const Snapshot *part;
    bool has_peak;
    uint32_t *modules;
    uint32_t *frames;
    uint32_t *pools;
    uint32_t *sites;
    uint32_t holder_shift;
} Import;

RowMerger row_merger_start(Snapshot *whole, Arena *scratch) {
    RowIndex empty = {.arena = scratch};
    return (RowMerger){whole, empty, empty, empty, empty, empty, empty, empty, empty, empty};
}

TextId row_merger_text(RowMerger *merger, const Snapshot *part, TextId text) {
    const char *words = snapshot_text(part, text);
    if (words[0] == '\0') {
        return 0;
    }
    for (uint64_t key = hash_text(0, words);; key++) {
        TextId *known = row_index_at(&merger->texts, key);
        if (*known == 0) {
            return *known = snapshot_save_text(merger->whole, words);
        }
        if (strcmp(snapshot_text(merger->whole, *known), words) == 0) {
            return *known;
        }
    }
}

static TextId import_text(const Import *import, TextId text) {
    return row_merger_text(import->merger, import->part, text);
}

static uint64_t pair_key(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

// Copies of one build at several paths are one module, as they are in a site's id.
static uint32_t import_module(const Import *import, const SnapshotModule *from) {
    SnapshotModule module = {import_text(import, from->path), import_text(import, from->build_id),
                             import_text(import, from->real_path)};
    uint64_t key = module.build_id != 0 ? pair_key(module.build_id, 0) : pair_key(0, module.path);
    uint32_t *row = row_index_at(&import->merger->modules, key);
    if (*row == 0) {
        *row = (uint32_t)import->whole->modules.count;
        *(SnapshotModule *)must(snapshot_add_modules(import->whole, 1)) = module;
    }
    return *row;
}

static void import_symbols(const Import *import, SnapshotFrame *frame, const SnapshotFrame *from) {
    frame->first_symbol = (uint32_t)import->whole->symbols.count;
    frame->symbol_count = from->symbol_count;
    SnapshotSymbol *symbols = must(snapshot_add_symbols(import->whole, from->symbol_count));
    for (size_t i = 0; i < from->symbol_count; i++) {
        const SnapshotSymbol *symbol = &import->part->symbols.rows[from->first_symbol + i];
        symbols[i] = (SnapshotSymbol){import_text(import, symbol->name),
                                      import_text(import, symbol->linkage_name),
                                      import_text(import, symbol->file), symbol->line,
                                      import_text(import, symbol->source_name)};
    }
}

// What tells a named frame from the others, which all have the same module and offset.
static uint64_t hash_of_name(const Snapshot *snapshot, const SnapshotFrame *frame) {
    if (frame->kind == FRAME_NATIVE) {
        return 0;
    }
    const SnapshotSymbol *symbol = &snapshot->symbols.rows[frame->first_symbol];
    uint64_t hash = hash_text(frame->kind, snapshot_text(snapshot, symbol->name));
    return hash_step(hash_text(hash, snapshot_text(snapshot, symbol->file)), symbol->line);
}

static uint32_t import_frame(const Import *import, const SnapshotFrame *from) {
    uint32_t module = import->modules[from->module];
    uint64_t name = hash_of_name(import->part, from);
    for (uint64_t key = hash_step(hash_step(name, module), from->offset);; key++) {
        uint32_t *row = row_index_at(&import->merger->frames, key);
        if (*row == 0) {
            *row = (uint32_t)import->whole->frames.count;
            *(SnapshotFrame *)must(snapshot_add_frames(import->whole, 1)) =
                (SnapshotFrame){.offset = from->offset,
                                .module = module,
                                .is_data = from->is_data,
                                .function = from->function,
                                .kind = from->kind};
        }
        SnapshotFrame *frame = &import->whole->frames.rows[*row];
        if (frame->offset == from->offset && frame->module == module &&
            frame->is_data == from->is_data && frame->kind == from->kind) {
            if (frame->symbol_count == 0 && from->symbol_count != 0) {
                import_symbols(import, frame, from);
            }
            return *row;
        }
    }
}

// Returns the pool's index plus one, as a site holds it.
static uint32_t import_pool(const Import *import, const SnapshotPool *from) {
    TextId name = import_text(import, from->name);
    uint32_t *row = row_index_at(&import->merger->pools, pair_key(name, (uint32_t)from->item_size));
    if (*row == 0) {
        *(SnapshotPool *)must(snapshot_add_pools(import->whole, 1)) =
            (SnapshotPool){.name = name, .is_destroyed = true, .item_size = from->item_size};
        *row = (uint32_t)import->whole->pools.count;
    }
    SnapshotPool *pool = &import->whole->pools.rows[*row - 1];
    pool->is_destroyed &= from->is_destroyed;
    figure_add(&pool->allocations, from->allocations);
    figure_add(&pool->live.bytes, from->live.bytes);
    figure_add(&pool->live.blocks, from->live.blocks);
    figure_add(&pool->slots, from->slots);
    figure_add(&pool->puddles, from->puddles);
    return *row;
}

static void start_site(const Import *import, const SnapshotSite *from) {
    *(SnapshotSite *)must(snapshot_add_sites(import->whole, 1)) =
        (SnapshotSite){.id = from->id,
                       .first_frame = (uint32_t)import->whole->stacks.count,
                       .frame_count = from->frame_count,
                       .call = from->call,
                       .is_cut = from->is_cut,
                       .mark = import_text(import, from->mark),
                       .pool = import->pools[from->pool],
                       .mean_lifetime = UNMEASURED};
    uint32_t *stack = must(snapshot_add_stacks(import->whole, from->frame_count));
    for (size_t depth = 0; depth < from->frame_count; depth++) {
        stack[depth] = import->frames[import->part->stacks.rows[from->first_frame + depth]];
    }
}

// A site that one process hid and another did not shows what the other lost.
static void add_leaks(SnapshotSite *site, const SnapshotSite *from) {
    bool had_leaks = false;
    bool adds_leaks = false;
    for (LeakKind kind = 0; kind < LEAK_REACHABLE; kind++) {
        had_leaks |= site_leaks(site, kind).blocks != 0;
        adds_leaks |= site_leaks(from, kind).blocks != 0;
    }
    bool is_hidden = (site->is_hidden || from->is_hidden) && !had_leaks && !adds_leaks;
    for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
        site->leaks[kind] = is_hidden ? site->leaks[kind] : site_leaks(site, kind);
        amount_add(&site->leaks[kind], is_hidden ? from->leaks[kind] : site_leaks(from, kind));
    }
    site->is_hidden = is_hidden;
}

static uint64_t held_bytes(const SnapshotSite *site) {
    return site->leaks[LEAK_REACHABLE].bytes + site->leaks[LEAK_POSSIBLE].bytes;
}

static void add_site(const Import *import, SnapshotSite *site, const SnapshotSite *from) {
    if (from->holder != 0 && (site->holder == 0 || held_bytes(from) > held_bytes(site))) {
        site->holder = from->holder + import->holder_shift;
    }
    site_add_counters(site, from);
    site->at_peak += import->has_peak ? from->at_peak : 0;
    add_leaks(site, from);
}

static uint32_t import_site(const Import *import, const SnapshotSite *from) {
    uint32_t *row = row_index_at(&import->merger->sites, from->id);
    if (*row == 0) {
        *row = (uint32_t)import->whole->sites.count;
        start_site(import, from);
    }
    add_site(import, &import->whole->sites.rows[*row], from);
    return *row;
}

// Of a program with its own malloc, nothing else counts.
static void import_mapping_sites(const Import *import) {
    for (size_t i = 1; i < import->part->sites.count; i++) {
        if (import->part->sites.rows[i].mappings.mapped.blocks != 0) {
            import_site(import, &import->part->sites.rows[i]);
        }
    }
}

static void import_holder(const Import *import, SnapshotHolder holder) {
    holder.parent += holder.parent != 0 ? import->holder_shift : 0;
    holder.site = import->sites[holder.site];
    holder.where = holder.root == ROOT_GLOBAL ? import->frames[holder.where] : holder.where;
    *(SnapshotHolder *)must(snapshot_add_holders(import->whole, 1)) = holder;
}

static void import_ownership(const Import *import, SnapshotOwnership more) {
    more.owner = import->sites[more.owner];
    more.site = import->sites[more.site];
    for (uint64_t key = ownership_hash(&more);; key++) {
        uint32_t *row = row_index_at(&import->merger->ownerships, key);
        if (*row == 0) {
            *(SnapshotOwnership *)must(snapshot_add_ownerships(import->whole, 1)) = more;
            *row = (uint32_t)import->whole->ownerships.count;
            return;
        }
        if (ownership_is_same(&import->whole->ownerships.rows[*row - 1], &more)) {
            amount_add(&import->whole->ownerships.rows[*row - 1].owned, more.owned);
            return;
        }
    }
}

static bool is_same_error(const SnapshotError *one, const SnapshotError *other) {
    return one->kind == other->kind && one->is_hidden == other->is_hidden &&
           one->allocated_at == other->allocated_at && one->freed_at == other->freed_at &&
           one->found_at == other->found_at && one->program == other->program;
}

static void import_error(const Import *import, SnapshotError error) {
    error.allocated_at = import->sites[error.allocated_at];
    error.freed_at = import->sites[error.freed_at];
    error.found_at = import->sites[error.found_at];
    error.neighbour_at = import->sites[error.neighbour_at];
    error.detail = import_text(import, error.detail);
    error.data = import_text(import, error.data);
    const SnapshotProcess *process = &import->part->process;
    error.program = import_text(import, error.pid != 0 ? error.program : process->program);
    error.pid = error.pid != 0 ? error.pid : process->pid;
    uint64_t key = hash_step(hash_step(error.kind, pair_key(error.allocated_at, error.freed_at)),
                             error.found_at);
    for (;; key++) {
        uint32_t *row = row_index_at(&import->merger->errors, key);
        if (*row == 0) {
            *(SnapshotError *)must(snapshot_add_errors(import->whole, 1)) = error;
            *row = (uint32_t)import->whole->errors.count;
            return;
        }
        if (is_same_error(&import->whole->errors.rows[*row - 1], &error)) {
            import->whole->errors.rows[*row - 1].count += error.count;
            return;
        }
    }
}

static void import_odd_call(const Import *import, OddCallRow call) {
    call.site = import->sites[call.site];
    uint32_t *row = row_index_at(&import->merger->odd_calls, pair_key(call.oddity + 1, call.site));
    if (*row == 0) {
        *(OddCallRow *)must(snapshot_add_odd_calls(import->whole, 1)) = call;
        *row = (uint32_t)import->whole->odd_calls.count;
    } else {
        import->whole->odd_calls.rows[*row - 1].count += call.count;
    }
}

static void import_rule(const Import *import, const SnapshotRule *from) {
    SnapshotRule blank = {.name = import_text(import, from->name),
                          .origin = import_text(import, from->origin)};
    uint32_t *row = row_index_at(&import->merger->rules, pair_key(blank.name, blank.origin));
    if (*row == 0) {
        *(SnapshotRule *)must(snapshot_add_rules(import->whole, 1)) = blank;
        *row = (uint32_t)import->whole->rules.count;
    }
    SnapshotRule *rule = &import->whole->rules.rows[*row - 1];
    amount_add(&rule->blocks, from->blocks);
    rule->errors += from->errors;
}

static void import_peak_tables(const Import *import) {
    const Snapshot *part = import->part;
    for (size_t i = 0; i < part->timeline.count; i++) {
        SnapshotPoint point = part->timeline.rows[i];
        point.time += part->process.started_at - import->whole->process.started_at;
        for (size_t rank = 0; rank < POINT_SITES; rank++) {
            point.sites[rank] = import->sites[point.sites[rank]];
        }
        *(SnapshotPoint *)must(snapshot_add_timeline(import->whole, 1)) = point;
    }
    for (size_t i = 0; i < part->puddles.count; i++) {
        SnapshotPuddle puddle = part->puddles.rows[i];
        puddle.pool = import->pools[puddle.pool + 1] - 1;
        puddle.slots = import_text(import, puddle.slots);
        *(SnapshotPuddle *)must(snapshot_add_puddles(import->whole, 1)) = puddle;
    }
}

void row_merger_add(RowMerger *merger, const Snapshot *part, bool has_peak) {
    Arena maps = {0};
    Import import = {
        .merger = merger,
        .whole = merger->whole,
        .part = part,
        .has_peak = has_peak,
        .modules = must(arena_take(&maps, part->modules.count, sizeof(uint32_t))),
        .frames = must(arena_take(&maps, part->frames.count, sizeof(uint32_t))),
        .pools = must(arena_take(&maps, part->pools.count + 1, sizeof(uint32_t))),
        .sites = must(arena_take(&maps, part->sites.count, sizeof(uint32_t))),
        .holder_shift = (uint32_t)merger->whole->holders.count - 1,
    };
    for (size_t i = 1; i < part->modules.count; i++) {
        import.modules[i] = import_module(&import, &part->modules.rows[i]);
    }
    for (size_t i = 1; i < part->frames.count; i++) {
        import.frames[i] = import_frame(&import, &part->frames.rows[i]);
    }
    for (size_t i = 0; i < part->overruns.count; i++) {
        SnapshotOverrun overrun = part->overruns.rows[i];
        overrun.program = import_text(&import, overrun.program);
        *(SnapshotOverrun *)must(snapshot_add_overruns(merger->whole, 1)) = overrun;
    }
    if (part->process.unmeasured_reason != 0) {
        import_mapping_sites(&import);
        arena_release(&maps);
        return;
    }
    for (size_t i = 0; i < part->pools.count; i++) {
        import.pools[i + 1] = import_pool(&import, &part->pools.rows[i]);
    }
    for (size_t i = 1; i < part->sites.count; i++) {
        import.sites[i] = import_site(&import, &part->sites.rows[i]);
    }
    for (size_t i = 1; i < part->holders.count; i++) {
        import_holder(&import, part->holders.rows[i]);
    }
    for (size_t i = 0; i < part->ownerships.count; i++) {
        import_ownership(&import, part->ownerships.rows[i]);
    }
    for (size_t i = 0; i < part->errors.count; i++) {
        import_error(&import, part->errors.rows[i]);
    }
    for (size_t i = 0; i < part->odd_calls.count; i++) {
        import_odd_call(&import, part->odd_calls.rows[i]);
    }
    for (size_t i = 0; i < part->rules.count; i++) {
        import_rule(&import, &part->rules.rows[i]);
    }
    if (has_peak) {
        import_peak_tables(&import);
    }
    arena_release(&maps);
}
