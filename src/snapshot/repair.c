#include "snapshot/repair.h"

// Inlined calls in one frame. With DEPTH_LIMIT, this bounds the work that one site can cause.
#define INLINE_LIMIT 1024

typedef struct {
    Snapshot *snapshot;
    bool was_sound;
} Repair;

static void keep_below(Repair *repair, uint32_t *value, size_t limit) {
    if (*value >= limit) {
        *value = 0;
        repair->was_sound = false;
    }
}

static void keep_text(Repair *repair, TextId *text) {
    keep_below(repair, text, repair->snapshot->text.count);
}

static void keep_site(Repair *repair, uint32_t *site) {
    keep_below(repair, site, repair->snapshot->sites.count);
}

static void keep_run(Repair *repair, uint32_t *first, uint32_t *count, size_t rows, size_t limit) {
    if (*count > limit || (uint64_t)*first + *count > rows) {
        *first = 0;
        *count = 0;
        repair->was_sound = false;
    }
}

#define EACH_ROW(row, table)                                                                       \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */                                \
    for (typeof((table).rows) row = (table).rows, end = row ? row + (table).count : row;           \
         (row) != end; (row)++)

static void repair_text(Repair *repair) {
    char *first = repair->snapshot->text.rows;
    char *last = first + repair->snapshot->text.count - 1;
    repair->was_sound &= *first == '\0' && *last == '\0';
    *first = '\0';
    *last = '\0';
    EACH_ROW(note, repair->snapshot->notes) {
        keep_text(repair, note);
    }
}

static void repair_process(Repair *repair) {
    Snapshot *snapshot = repair->snapshot;
    SnapshotProcess *process = &snapshot->process;
    bool is_unmeasured = process->unmeasured_reason != 0;
    keep_text(repair, &process->program);
    keep_text(repair, &process->command);
    keep_text(repair, &process->options);
    keep_text(repair, &process->unmeasured_reason);
    keep_below(repair, &process->mode, MODE_KINDS);
    keep_below(repair, &process->ending, ENDING_KINDS);
    keep_below(repair, &process->scan, SCAN_KINDS);
    keep_site(repair, &process->crash_site);
    keep_below(repair, &process->fault.kind, FAULT_KINDS);
    if (is_unmeasured && snapshot_text(snapshot, process->unmeasured_reason)[0] == '\0') {
        process->unmeasured_reason = snapshot_save_text(snapshot, "the reason is missing");
    }
}

static void repair_stacks(Repair *repair) {
    Snapshot *snapshot = repair->snapshot;
    EACH_ROW(module, snapshot->modules) {
        keep_text(repair, &module->path);
        keep_text(repair, &module->build_id);
        keep_text(repair, &module->real_path);
    }
    EACH_ROW(symbol, snapshot->symbols) {
        keep_text(repair, &symbol->name);
        keep_text(repair, &symbol->linkage_name);
        keep_text(repair, &symbol->file);
        keep_text(repair, &symbol->source_name);
    }
    EACH_ROW(frame, snapshot->frames) {
        keep_below(repair, &frame->module, snapshot->modules.count);
        keep_run(repair, &frame->first_symbol, &frame->symbol_count, snapshot->symbols.count,
                 INLINE_LIMIT);
        keep_below(repair, &frame->kind, frame->symbol_count == 1 ? FRAME_KINDS : 1);
    }
    EACH_ROW(frame, snapshot->stacks) {
        keep_below(repair, frame, snapshot->frames.count);
    }
    EACH_ROW(site, snapshot->sites) {
        keep_run(repair, &site->first_frame, &site->frame_count, snapshot->stacks.count,
                 DEPTH_LIMIT);
        keep_below(repair, &site->call, CALL_KINDS);
        keep_below(repair, &site->basis, BASIS_KINDS);
        keep_text(repair, &site->mark);
        keep_below(repair, &site->pool, snapshot->pools.count + 1);
        keep_below(repair, &site->holder, snapshot->holders.count);
    }
}

static void repair_findings(Repair *repair) {
    Snapshot *snapshot = repair->snapshot;
    EACH_ROW(error, snapshot->errors) {
        keep_below(repair, &error->kind, ERROR_KINDS);
        keep_site(repair, &error->allocated_at);
        keep_site(repair, &error->freed_at);
        keep_site(repair, &error->found_at);
        keep_site(repair, &error->neighbour_at);
        keep_text(repair, &error->detail);
        keep_text(repair, &error->data);
        keep_text(repair, &error->program);
    }
    EACH_ROW(call, snapshot->odd_calls) {
        keep_below(repair, &call->oddity, ODDITIES);
        keep_site(repair, &call->site);
    }
    EACH_ROW(incident, snapshot->incidents) {
        keep_below(repair, &incident->kind, INCIDENT_KINDS);
        keep_text(repair, &incident->program);
        keep_text(repair, &incident->reason);
        keep_site(repair, &incident->site);
        keep_below(repair, &incident->fault.kind, FAULT_KINDS);
    }
    EACH_ROW(holder, snapshot->holders) {
        if (holder->parent != 0) {
            keep_below(repair, &holder->parent, (size_t)(holder - snapshot->holders.rows));
        }
        keep_site(repair, &holder->site);
        keep_below(repair, &holder->root, ROOT_KINDS);
        if (holder->root == ROOT_GLOBAL) {
            keep_below(repair, &holder->where, snapshot->frames.count);
        }
    }
    EACH_ROW(ownership, snapshot->ownerships) {
        keep_site(repair, &ownership->owner);
        keep_site(repair, &ownership->site);
        keep_below(repair, &ownership->kind, LEAK_REACHABLE);
    }
    EACH_ROW(overrun, snapshot->overruns) {
        keep_below(repair, &overrun->measure, MEASURE_KINDS);
        keep_text(repair, &overrun->program);
    }
    EACH_ROW(rule, snapshot->rules) {
        keep_text(repair, &rule->name);
        keep_text(repair, &rule->origin);
    }
}

static void repair_statistics(Repair *repair) {
    Snapshot *snapshot = repair->snapshot;
    EACH_ROW(pool, snapshot->pools) {
        keep_text(repair, &pool->name);
    }
    EACH_ROW(thread, snapshot->threads) {
        thread->name[sizeof thread->name - 1] = '\0';
    }
    EACH_ROW(point, snapshot->timeline) {
        for (size_t i = 0; i < POINT_SITES; i++) {
            keep_site(repair, &point->sites[i]);
        }
    }
    EACH_ROW(puddle, snapshot->puddles) {
        keep_below(repair, &puddle->pool, snapshot->pools.count);
        keep_text(repair, &puddle->slots);
    }
    if (snapshot->pools.count == 0) {
        snapshot->puddles.count = 0; // there is no blank pool for them to refer to
    }
}

bool snapshot_repair(Snapshot *snapshot) {
    Repair repair = {.snapshot = snapshot, .was_sound = true};
    repair_text(&repair);
    repair_stacks(&repair);
    repair_findings(&repair);
    repair_statistics(&repair);
    repair_process(&repair);
    return repair.was_sound;
}
