#include "snapshot/frame_names.h"

void frame_names_copy(Snapshot *to, SnapshotFrame *frame, const Snapshot *from,
                      const SnapshotFrame *named) {
    frame->function = named->function;
    SnapshotSymbol *symbols = snapshot_add_symbols(to, named->symbol_count);
    if (symbols == NULL || named->symbol_count == 0) {
        return;
    }
    frame->first_symbol = (uint32_t)(symbols - to->symbols.rows);
    frame->symbol_count = named->symbol_count;
    for (size_t i = 0; i < named->symbol_count; i++) {
        SnapshotSymbol symbol = from->symbols.rows[named->first_symbol + i];
        symbol.name = snapshot_save_text(to, snapshot_text(from, symbol.name));
        symbol.linkage_name = snapshot_save_text(to, snapshot_text(from, symbol.linkage_name));
        symbol.file = snapshot_save_text(to, snapshot_text(from, symbol.file));
        symbol.source_name = snapshot_save_text(to, snapshot_text(from, symbol.source_name));
        symbols[i] = symbol;
    }
}
