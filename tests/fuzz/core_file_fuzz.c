// However the heap's tables in a core file are damaged, the debugger's lookup gives an answer in
// plain text. An input chooses an address, and overwrites bytes of a small, sound heap.
#include <stdlib.h>

#include "core/item_table.h"
#include "core/painting.h"
#include "debugger/lookup_text.h"
#include "input.h"

#define HEAP 0x40000000
#define TABLES 0x50000000
#define SLOT_COUNT 8
#define STRIDE 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// What can be overwritten.
typedef struct {
    Puddle puddle;
    Record records[SLOT_COUNT];
    HashView hash;
    Puddle *entries[2];
    Pool pool;
    RangeTable items[ITEM_DEPTHS];
    RangeRow item;
    uint32_t counts[LEDGER_TABLES];
    uint8_t mode;
    char rows[128]; // of every table of the ledger
} Memory;

// These pointers are the target's, and lead nowhere in this process.
#define ADDRESS_OF(member) ((void *)(TABLES + offsetof(Memory, member)))
enum { OPTIONS = 8, VIEW = 16, HEADER = 24, CHUNK = 32 };

static Memory memory;

static void read_view(LedgerView *view) {
    view->header = (LedgerHeader *)HEADER;
    memcpy(view->counts, memory.counts, sizeof memory.counts);
    for (LedgerTable table = 0; table < LEDGER_TABLES; table++) {
        view->chunks[0][table] = (char *)CHUNK;
    }
}

// Of the large structures, only the parts that matter are written. The rest stays zero.
static bool read_memory(uintptr_t address, void *copy, size_t size) {
    if (address == OPTIONS && size == sizeof(Options)) {
        Options *options = copy;
        options->mode = memory.mode;
        options->walls = options->fill_freed = true;
    } else if (address == VIEW && size == sizeof(LedgerView)) {
        read_view(copy);
    } else if (address == HEADER && size == sizeof(LedgerHeader)) {
        memcpy(copy, LEDGER_MAGIC, sizeof((LedgerHeader *)NULL)->magic);
    } else if (address == CHUNK && size == LEDGER_CHUNK_SIZE) {
        memcpy(copy, memory.rows, sizeof memory.rows);
    } else if (size <= sizeof memory && address - TABLES <= sizeof memory - size) {
        memcpy(copy, (const char *)&memory + (address - TABLES), size);
    } else {
        memset(copy, (char)PATTERN_WALL, size);
        return address - HEAP < GRANULE;
    }
    return true;
}

static void build(Input *input) {
    memset(&memory, 0, sizeof memory);
    memory.hash = (HashView){ADDRESS_OF(entries), 1};
    memory.entries[0] = ADDRESS_OF(puddle);
    memory.items[0].root = ADDRESS_OF(item);
    memory.item = (RangeRow){.start = HEAP + STRIDE, .size = WALL_GAP, .site = 1};
    Puddle *puddle = &memory.puddle;
    puddle->extent = (Extent){.base = (char *)HEAP, .size = GRANULE};
    puddle->slots = (char *)HEAP + STRIDE;
    puddle->records = ADDRESS_OF(records);
    if (take(input) % 2 == 0) {
        puddle->pool = ADDRESS_OF(pool);
        puddle->stride = STRIDE;
        puddle->capacity = STRIDE - WALL_GAP;
        puddle->slot_count = puddle->carved = SLOT_COUNT;
        puddle->span = (size_t)SLOT_COUNT * STRIDE;
        puddle->reciprocal = UINT64_MAX / STRIDE + 1;
    } else {
        puddle->large.size = puddle->large.front = STRIDE;
        puddle->large.room = (size_t)2 * STRIDE;
    }
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        memory.records[i] =
            record_of_state((SlotState)(SLOT_FROM_NEW_ARRAY - i % SLOT_FROM_NEW_ARRAY)) |
            (Record)1 << RECORD_TALLY_SHIFT | record_of_extra(1) | i;
    }
    for (LedgerTable table = 0; table < LEDGER_TABLES; table++) {
        memory.counts[table] = 4;
    }
    while (input->next < input->end) {
        size_t offset = take_pair(input) % sizeof memory;
        ((uint8_t *)&memory)[offset] = take(input);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Input input = {data, data + size};
    uintptr_t address = HEAP + take_pair(&input) % 1024;
    build(&input);
    Target target = {read_memory,
                     {.options = (void *)OPTIONS,
                      .hash = ADDRESS_OF(hash),
                      .ledger = (void *)VIEW,
                      .items = ADDRESS_OF(items),
                      .mappings = ADDRESS_OF(items)}};
    Arena arena = {};
    Snapshot snapshot;
    snapshot_init(&snapshot, &arena);
    Pieces found = lookup_address(&target, address, &snapshot);
    Buffer text = {.arena = &arena};
    lookup_text(&text, &found, &snapshot, &(TextStyle){});
    if (strlen(text.bytes) != text.size || strpbrk(text.bytes, "\033\r\b") != NULL) {
        abort();
    }
    arena_release(&arena);
    return 0;
}
