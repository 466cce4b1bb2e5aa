#include "cli/collect/residence.h"

#include <stdlib.h>
#include <sys/uio.h>

#include "snapshot/capture_residence.h"
#include "snapshot/measure.h"

// The header is the process's to write, so it may say anything.
#define LARGEST_CHUNK GIB

typedef struct {
    Arena arena;
    MappedRange *list;
    size_t count;
    size_t capacity;
} Ranges;

static bool read_chunk(Ranges *ranges, const LedgerHeader *header, pid_t pid, RangeChunk chunk) {
    size_t row_count = chunk.size / sizeof(LedgerRange);
    LedgerRange *rows = chunk.size <= LARGEST_CHUNK
                            ? arena_take(&ranges->arena, row_count + 1, sizeof *rows)
                            : NULL;
    struct iovec here = {rows, row_count * sizeof *rows};
    struct iovec there = {(void *)chunk.address, here.iov_len};
    ranges->list = arena_grow(&ranges->arena, ranges->list, &ranges->capacity,
                              ranges->count + row_count + 1, sizeof *ranges->list);
    if (rows == NULL || ranges->list == NULL ||
        process_vm_readv(pid, &here, 1, &there, 1, 0) != (ssize_t)here.iov_len) {
        return false;
    }
    for (const LedgerRange *row = rows; row < rows + row_count; row++) {
        if (row->site != 0 && row->start + row->size > row->start) {
            ranges->list[ranges->count++] = mapped_range_of(row, header);
        }
    }
    return true;
}

static int lowest_first(const void *left, const void *right) {
    uintptr_t one = ((const MappedRange *)left)->range.start;
    uintptr_t other = ((const MappedRange *)right)->range.start;
    return (one > other) - (one < other);
}

void residence_add(Capture *capture, pid_t pid) {
    const LedgerHeader *header = capture->view->header;
    Ranges ranges = {};
    bool is_read = has_mappings(capture->snapshot);
    for (size_t i = 0; is_read && i < LEDGER_RANGE_CHUNKS && header->range_chunks[i].size != 0;
         i++) {
        is_read = read_chunk(&ranges, header, pid, header->range_chunks[i]);
    }
    if (is_read && ranges.count != 0) {
        qsort(ranges.list, ranges.count, sizeof *ranges.list, lowest_first);
        AddressSpace space;
        address_space_open_other(&space, pid, &ranges.arena);
        capture_residence(capture, &space, ranges.list, ranges.count);
        address_space_close(&space);
    }
    arena_release(&ranges.arena);
}
