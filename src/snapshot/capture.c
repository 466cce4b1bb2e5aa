#include "snapshot/capture.h"

#include <string.h>

#include "base/numbers.h"
#include "ledger/counts.h"
#include "ledger/odd_calls.h"
#include "snapshot/capture_mapped.h"
#include "snapshot/capture_sites.h"
#include "snapshot/capture_trends.h"

#define THREAD_ROW_LIMIT 256
#define FRAMES_TO_COME 512 // for the globals that hold blocks, and the stack of a crash

static const void *row_of(const Capture *capture, LedgerTable table, size_t index) {
    return ledger_row_in(capture->view, table, index);
}

static bool copy_frame(Snapshot *snapshot, SnapshotFrame *to, const LedgerFrame *from) {
    if (from->kind == FRAME_NATIVE) {
        *to = (SnapshotFrame){.offset = from->offset, .module = ledger_frame_module(from)};
        return true;
    }
    SnapshotSymbol *symbol = snapshot_add_symbols(snapshot, 1);
    if (symbol == NULL) {
        return false;
    }
    *symbol =
        (SnapshotSymbol){.name = from->function, .file = from->file, .line = from->module_or_line};
    *to = (SnapshotFrame){.first_symbol = (uint32_t)(symbol - snapshot->symbols.rows),
                          .symbol_count = 1,
                          .kind = from->kind};
    return true;
}

// Text, modules and frames keep their ledger numbers.
static bool copy_descriptions(Capture *capture) {
    Snapshot *snapshot = capture->snapshot;
    size_t text_size = capture->counts[TABLE_TEXT];
    // Room for the notes and names to come saves copying it all again.
    if (snapshot_add_text(snapshot, text_size + 8 * KIB) == NULL ||
        snapshot_add_modules(snapshot, MAX(capture->counts[TABLE_MODULES], 1) - 1) == NULL) {
        return false;
    }
    snapshot->text.count = text_size + 1;
    for (size_t at = 0; at < text_size; at += LEDGER_CHUNK_SIZE) {
        memcpy(snapshot->text.rows + at, row_of(capture, TABLE_TEXT, at),
               MIN(text_size - at, LEDGER_CHUNK_SIZE));
    }
    snapshot->text.rows[0] = '\0';
    for (size_t index = 1; index < snapshot->modules.count; index++) {
        const ModuleRow *module = row_of(capture, TABLE_MODULES, index);
        snapshot->modules.rows[index] =
            (SnapshotModule){.path = module->path, .build_id = module->build_id};
    }
    size_t frame_count = MAX(capture->counts[TABLE_FRAMES], 1);
    if (snapshot_add_frames(snapshot, frame_count + FRAMES_TO_COME) == NULL) {
        return false;
    }
    snapshot->frames.count = frame_count;
    for (size_t index = 1; index < snapshot->frames.count; index++) {
        if (!copy_frame(snapshot, &snapshot->frames.rows[index],
                        row_of(capture, TABLE_FRAMES, index))) {
            return false;
        }
    }
    return true;
}

static bool copy_pools(Capture *capture) {
    for (size_t index = 1; index < capture->counts[TABLE_POOLS]; index++) {
        const LedgerPool *pool = row_of(capture, TABLE_POOLS, index);
        SnapshotPool *row = snapshot_add_pools(capture->snapshot, 1);
        if (row == NULL) {
            return false;
        }
        uint64_t from_sites = capture->view->header->mode != MODE_FAST ? 0 : UNMEASURED;
        *row = (SnapshotPool){.name = pool->name,
                              .is_destroyed = pool->open_count == 0,
                              .item_size = pool->item_size,
                              .allocations = from_sites,
                              .live = {from_sites, from_sites},
                              .slots = UNMEASURED,
                              .puddles = UNMEASURED};
    }
    return true;
}

bool capture_begin(Capture *capture, Snapshot *snapshot, const LedgerView *view) {
    *capture = (Capture){.snapshot = snapshot, .view = view};
    // Rows refer to earlier tables. Those are counted last, so every row referred to is counted.
    for (size_t table = LEDGER_TABLES; table-- > 0;) {
        capture->counts[table] = LOAD_ACQUIRE(view->counts[table]);
    }
    const LedgerHeader *header = view->header;
    SnapshotProcess *process = &snapshot->process;
    process->pid = header->pid;
    process->parent_pid = header->parent_pid;
    process->program = header->program;
    process->command = header->command;
    process->options = header->options;
    process->unmeasured_reason = header->unmeasured_reason;
    process->mode = header->mode;
    process->is_descendant = header->is_descendant;
    process->is_fork = header->is_fork;
    process->started_at = header->started_at;
    process->duration = header->now;
    capture->site_rows =
        arena_take(snapshot->arena, capture->counts[TABLE_SITES], sizeof(uint32_t));
    return capture->site_rows != NULL && copy_descriptions(capture) && copy_pools(capture);
}

SnapshotError *capture_error(Capture *capture, const ErrorRow *error) {
    SnapshotError copy = *error;
    copy.allocated_at = capture_site(capture, copy.allocated_at);
    copy.freed_at = capture_site(capture, copy.freed_at);
    copy.found_at = capture_site(capture, copy.found_at);
    copy.neighbour_at = capture_site(capture, copy.neighbour_at);
    SnapshotError *row = snapshot_add_errors(capture->snapshot, 1);
    if (row != NULL) {
        *row = copy;
    }
    return row;
}

static void add_thread_row(Snapshot *snapshot, ThreadRow counts, const char *name) {
    SnapshotThread *row =
        snapshot->threads.count < THREAD_ROW_LIMIT ? snapshot_add_threads(snapshot, 1) : NULL;
    for (size_t i = 0; row == NULL && i < snapshot->threads.count; i++) {
        row = snapshot->threads.rows[i].counts.allocations < counts.allocations
                  ? &snapshot->threads.rows[i]
                  : NULL;
    }
    if (row != NULL) {
        *row = (SnapshotThread){.counts = counts};
        memcpy(row->name, name, strnlen(name, sizeof row->name - 1));
    }
}

static void sum_threads(Capture *capture) {
    const LedgerHeader *header = capture->view->header;
    SnapshotProcess *process = &capture->snapshot->process;
    uint64_t freed = 0;
    for (size_t index = 1; index < capture->counts[TABLE_THREADS]; index++) {
        const LedgerThread *thread = row_of(capture, TABLE_THREADS, index);
        process->allocations += thread->allocations;
        process->allocated += thread->allocated;
        process->frees += thread->frees;
        freed += thread->freed;
        process->remote_frees += thread->remote_frees;
        process->grows += thread->grows;
        process->moves += thread->moves;
        process->copied += thread->copied;
        process->hash_lookups += thread->frees + thread->other_lookups;
        process->hash_second_probes += thread->second_probes;
        process->guarded += thread->guarded;
        process->guard_fallbacks += thread->guard_fallbacks;
        for (size_t bucket = 0; bucket < SIZE_BUCKETS; bucket++) {
            process->sizes[bucket] += thread->sizes[bucket];
        }
        if (thread->arrival.id != 0) {
            add_thread_row(capture->snapshot, counts_of_present_thread(thread), "");
        }
    }
    for (size_t i = 0; i < MIN(header->ended_count, LEDGER_ENDED_LIMIT); i++) {
        add_thread_row(capture->snapshot, header->ended[i], header->ended_names[i]);
    }
    process->live = (Amount){at_least_zero(process->allocated - freed),
                             at_least_zero(process->allocations - process->frees)};
    process->thread_total = header->thread_total;
    process->peak = MAX(header->peak, process->live.bytes);
    process->peak_time = process->live.bytes > header->peak ? header->now : header->peak_time;
    if (header->thread_total > 1) {
        uint64_t rows = MIN(header->thread_total, capture->counts[TABLE_THREADS] - 1);
        process->peak_error =
            rows * (header->mode == MODE_FAST ? LEDGER_FAST_BALANCE_BOUND : LEDGER_BALANCE_STEP);
    }
}

static void copy_odd_call(Capture *capture, OddCallRow call) {
    call.site = capture_site(capture, call.site);
    OddCallRow *row = snapshot_add_odd_calls(capture->snapshot, 1);
    if (row != NULL) {
        *row = call;
    }
}

static void copy_errors(Capture *capture) {
    SnapshotProcess *process = &capture->snapshot->process;
    const LedgerView *view = capture->view;
    for (size_t index = MAX(MAX(view->header->first_own_error, view->firsts[TABLE_ERRORS]), 1);
         index < capture->counts[TABLE_ERRORS]; index++) {
        const ErrorRow *error = row_of(capture, TABLE_ERRORS, index);
        OddCallRow call;
        if (ledger_odd_call_in(error, &call)) {
            copy_odd_call(capture, call);
            continue;
        }
        *(error->is_hidden ? &process->hidden_errors : &process->error_total) += error->count;
        capture_error(capture, error);
    }
}

void capture_everything(Capture *capture) {
    Snapshot *snapshot = capture->snapshot;
    SnapshotProcess *process = &snapshot->process;
    const LedgerHeader *header = capture->view->header;
    for (size_t i = 0; i < MIN(header->note_count, LEDGER_NOTE_LIMIT); i++) {
        TextId *note =
            header->notes[i] < snapshot->text.count ? snapshot_add_notes(snapshot, 1) : NULL;
        if (note != NULL) {
            *note = header->notes[i];
        }
    }
    sum_threads(capture);
    memset(&process->memory, 0xFF, sizeof process->memory); // all UNMEASURED
    process->memory.requested = process->live.bytes;
    if (header->mode != MODE_FAST) {
        capture_sum_tallies(capture);
        memcpy(process->lifetimes, header->lifetimes, sizeof process->lifetimes);
    } else {
        process->temporary = process->remote_frees = UNMEASURED;
    }
    capture_mapped(capture);
    copy_errors(capture);
    capture_trends(capture);
}
