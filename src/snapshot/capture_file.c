// Reading a ledger from its file: the part of capture.h that the command uses.
#include "snapshot/capture.h"

#include <string.h>

#include "base/numbers.h"
#include "snapshot/capture_old_ledger.h"
#include "snapshot/estimates.h"
#include "snapshot/repair.h"

bool capture_is_ledger(const void *image, size_t size) {
    return size >= strlen(LEDGER_MAGIC) && memcmp(image, LEDGER_MAGIC, strlen(LEDGER_MAGIC)) == 0;
}

// False if the file lacks rows that its header counts.
static bool locate_chunks(LedgerView *view, const char *image, size_t size) {
    const LedgerHeader *header = view->header;
    size_t firsts[LEDGER_TABLES];
    size_t present[LEDGER_TABLES];
    for (LedgerTable table = 0; table < LEDGER_TABLES; table++) {
        size_t lacking = ledger_table_is_left_to_parent(table) && header->version != 1
                             ? header->first_chunks[table]
                             : 0;
        present[table] = firsts[table] = MIN(lacking, LEDGER_TABLE_CHUNK_LIMIT);
    }
    size_t chunk_count =
        MIN(MIN(header->chunk_count, LEDGER_CHUNK_LIMIT), size / LEDGER_CHUNK_SIZE - 1);
    for (size_t position = 0; position < chunk_count; position++) {
        size_t table = header->chunk_tables[position];
        if (table < LEDGER_TABLES && present[table] < LEDGER_TABLE_CHUNK_LIMIT) {
            view->chunks[present[table]++][table] =
                (char *)image + (position + 1) * LEDGER_CHUNK_SIZE;
        }
    }
    bool is_whole = true;
    for (LedgerTable table = 0; table < LEDGER_TABLES; table++) {
        unsigned row_log2 =
            header->version == 1 ? old_ledger_row_log2(table) : ledger_row_log2(table);
        size_t per_chunk = LEDGER_CHUNK_SIZE >> row_log2;
        view->firsts[table] = (uint32_t)(firsts[table] * per_chunk);
        view->counts[table] = (uint32_t)MIN(header->counts[table], present[table] * per_chunk);
        is_whole = is_whole && view->counts[table] == header->counts[table];
    }
    return is_whole;
}

// A header needs more alignment than an arena gives. The capture goes on pointing to it.
static LedgerHeader *take_header(Arena *arena) {
    char *room = arena_take(arena, 1, sizeof(LedgerHeader) + alignof(LedgerHeader));
    return room != NULL ? (LedgerHeader *)round_up((uintptr_t)room, alignof(LedgerHeader)) : NULL;
}

bool capture_ledger_file(Capture *capture, Snapshot *snapshot, const void *image, size_t size,
                         const char **problem) {
    *problem = "there is not enough memory to read it";
    LedgerView *view = arena_take(snapshot->arena, 1, sizeof *view);
    LedgerHeader *header = take_header(snapshot->arena);
    if (view == NULL || header == NULL) {
        return false;
    }
    if (!capture_is_ledger(image, size) || size < LEDGER_CHUNK_SIZE) {
        *problem =
            capture_is_ledger(image, size) ? "the ledger is truncated" : "it is not a ledger";
        return false;
    }
    view->header = memcpy(header, image, sizeof *header);
    if (header->version == 0 || header->version > LEDGER_VERSION) {
        *problem = header->version > LEDGER_VERSION ? "the ledger was written by a newer Puddle"
                                                    : "the ledger's header is damaged";
        return false;
    }
    bool is_old = header->version == 1;
    if (is_old) {
        old_ledger_upgrade_header(header);
    }
    bool is_whole = locate_chunks(view, image, size);
    if ((is_old && !old_ledger_upgrade_tables(view, snapshot->arena)) ||
        !capture_begin(capture, snapshot, view)) {
        return false;
    }
    capture_everything(capture);
    snapshot_repair(snapshot);
    if (snapshot->process.mode == MODE_WATCH) {
        estimates_spread(snapshot, header->stack_sample);
    }
    if (!is_whole) {
        snapshot_note(snapshot,
                      "The ledger is truncated, or its disk was full: some sites are missing.");
    }
    *problem = is_whole ? NULL : "the ledger is truncated";
    return true;
}
