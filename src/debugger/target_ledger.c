#include "debugger/target_ledger.h"

#include <string.h>

#include "base/numbers.h"

// Replaces the addresses of a table's chunks by those of copies. `*budget` counts the chunks left.
static void copy_table(const Target *target, LedgerView *view, LedgerTable table, size_t *budget,
                       Arena *arena) {
    size_t per_chunk = ledger_rows_per_chunk(table);
    size_t number = 0;
    for (; number < LEDGER_TABLE_CHUNK_LIMIT && number * per_chunk < view->counts[table] &&
           view->chunks[number][table] != NULL && *budget != 0;
         number++, --*budget) {
        char *copy = arena_take(arena, LEDGER_CHUNK_SIZE, 1);
        if (copy == NULL) {
            break;
        }
        if (!target->read((uintptr_t)view->chunks[number][table], copy, LEDGER_CHUNK_SIZE)) {
            memset(copy, 0, LEDGER_CHUNK_SIZE);
        }
        view->chunks[number][table] = copy;
    }
    view->firsts[table] = 0; // a fork child still maps its parent's rows
    view->counts[table] = (uint32_t)MIN(view->counts[table], number * per_chunk);
}

void target_capture_begin(const Target *target, Capture *capture, Snapshot *snapshot) {
    static LedgerView view;
    static LedgerHeader header;
    bool is_read = TARGET_FETCH(target, target->anchor.ledger, &view) &&
                   TARGET_FETCH(target, view.header, &header) &&
                   capture_is_ledger(&header, sizeof header);
    view.header = &header;
    size_t budget = is_read ? LEDGER_CHUNK_LIMIT : 0;
    for (LedgerTable table = 0; table < LEDGER_TABLES; table++) {
        copy_table(target, &view, table, &budget, snapshot->arena);
    }
    if (!capture_begin(capture, snapshot, &view)) {
        *capture = (Capture){.snapshot = snapshot, .view = &view};
    }
}
