// Whatever a ledger of either version holds, it gives a snapshot that can be shown and that needs
// no repair. An input fills a header and the first rows of a chunk for each table, and what is left
// of it overwrites single bytes anywhere.
#include <stdlib.h>

#include "input.h"
#include "os/pages.h"
#include "snapshot/capture.h"
#include "snapshot/capture_old_ledger.h"
#include "snapshot/repair.h"
#include "text/text.h"

#define CHUNKS (1 + LEDGER_TABLES)
#define IMAGE_SIZE (CHUNKS * LEDGER_CHUNK_SIZE)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void fill_tables(Input *input, LedgerHeader *header, size_t table_count) {
    for (LedgerTable table = 0; table < table_count; table++) {
        unsigned log2 = header->version == 1 ? old_ledger_row_log2(table) : ledger_row_log2(table);
        size_t row_size = (size_t)1 << log2;
        size_t count = take(input) % (row_size <= 4 ? 64 : row_size <= 128 ? 6 : 2);
        header->counts[table] = (uint32_t)count + 1;
        header->chunk_tables[table] = (uint8_t)table;
        fill(input, (char *)header + (1 + table) * LEDGER_CHUNK_SIZE + row_size, count, row_size);
    }
}

static void build(Input *input, char *image) {
    LedgerHeader *header = (LedgerHeader *)image;
    bool is_old = take(input) % 2 != 0;
    fill(input, header, 1, offsetof(LedgerHeader, lifetimes));
    memcpy(header->magic, LEDGER_MAGIC, sizeof header->magic);
    header->version = is_old ? 1 : LEDGER_VERSION;
    fill(input, header->points, 2, sizeof *header->points);
    // Version 1 has fewer tables, and its count of chunks follows their counts.
    size_t table_count = is_old ? TABLE_DETAILS : LEDGER_TABLES;
    fill_tables(input, header, table_count);
    *(is_old ? &header->counts[TABLE_DETAILS] : &header->chunk_count) = (uint32_t)table_count;
    while (input->next < input->end) {
        size_t chunk = take(input) % CHUNKS;
        size_t offset = take_pair(input);
        image[chunk * LEDGER_CHUNK_SIZE + offset] = (char)take(input);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Input input = {data, data + size};
    Arena arena = {};
    char *image = pages_map(IMAGE_SIZE);
    size_t cut = take(&input);
    build(&input, image);
    size_t kept = cut < 224 ? IMAGE_SIZE : (cut - 224) * LEDGER_CHUNK_SIZE / 3;

    Snapshot snapshot;
    const char *problem;
    if (snapshot_init(&snapshot, &arena) &&
        capture_ledger_file(&(Capture){}, &snapshot, image, kept, &problem)) {
        if (!snapshot_repair(&snapshot)) {
            abort();
        }
        text_section(&(Buffer){.arena = &arena}, &snapshot, &(TextStyle){.group_by_mark = true});
    }
    arena_release(&arena);
    pages_unmap(image, IMAGE_SIZE);
    return 0;
}
