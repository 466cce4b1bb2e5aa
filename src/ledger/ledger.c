#include "ledger/ledger.h"

#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "ledger/counts.h"
#include "os/clock.h"
#include "os/own_memory.h"
#include "os/pages.h"

LedgerView ledger;
Lock ledger_lock;

static LedgerSharer *sharer; // NULL once it has failed
static bool is_shared;       // some chunk is mapped from a file
static uint32_t chunk_count;
static uint64_t clock_origin;

// The file is mapped over Puddle's own memory, which the leak scan leaves out.
static bool move_to_file(char *chunk, size_t left, size_t used, size_t position) {
    sharer = sharer != NULL && sharer(chunk, left, used, position) ? sharer : NULL;
    is_shared |= sharer != NULL;
    return sharer != NULL;
}

static void move_to_memory(char *chunk, size_t used) {
    static char copy[LEDGER_CHUNK_SIZE];
    memcpy(copy, chunk, used);
    pages_map_as(chunk, LEDGER_CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                 0);
    memcpy(chunk, copy, used);
}

static bool add_chunk(LedgerTable table, size_t number) {
    if (number >= LEDGER_TABLE_CHUNK_LIMIT || chunk_count == LEDGER_CHUNK_LIMIT) {
        return false;
    }
    // A table's first chunk is mostly left untouched; later ones fill up, and gain from huge pages.
    char *chunk =
        number == 0 || is_shared ? own_reserve(LEDGER_CHUNK_SIZE) : own_allocate(LEDGER_CHUNK_SIZE);
    if (chunk == NULL) {
        return false;
    }
    ledger.header->chunk_tables[chunk_count++] = (uint8_t)table;
    if (move_to_file(chunk, 0, 0, chunk_count)) {
        STORE_RELEASE(ledger.header->chunk_count, chunk_count);
    }
    ledger.chunks[number][table] = chunk;
    return true;
}

bool ledger_start(LedgerSharer *share) {
    ledger.header = own_reserve(LEDGER_CHUNK_SIZE);
    if (ledger.header == NULL) {
        return false;
    }
    memcpy(ledger.header->magic, LEDGER_MAGIC, sizeof ledger.header->magic);
    ledger.header->version = LEDGER_VERSION;
    clock_origin = clock_monotonic();
    sharer = share;
    move_to_file((char *)ledger.header, 0, offsetof(LedgerHeader, ended), 0);
    return true;
}

uint32_t ledger_reserve(LedgerTable table, size_t count) {
    size_t per_chunk = ledger_rows_per_chunk(table);
    size_t first = MAX(ledger.counts[table], 1);
    if (first % per_chunk + count > per_chunk) {
        first = round_up(first, per_chunk);
    }
    size_t number = first / per_chunk;
    bool has_chunk = number < LEDGER_TABLE_CHUNK_LIMIT && ledger.chunks[number][table] != NULL;
    return count < per_chunk && (has_chunk || add_chunk(table, number)) ? (uint32_t)first : 0;
}

void ledger_publish(LedgerTable table, uint32_t first, size_t count) {
    STORE_RELEASE(ledger.counts[table], first + (uint32_t)count);
    STORE_RELEASE(ledger.header->counts[table], first + (uint32_t)count);
}

uint32_t ledger_append(LedgerTable table, const void *row, size_t size) {
    uint32_t index = ledger_reserve(table, 1);
    if (index != 0) {
        memcpy(ledger_row(table, index), row, size);
        ledger_publish(table, index, 1);
    }
    return index;
}

static void detach_chunk(char *chunk, size_t left, size_t used, size_t position) {
    if (move_to_file(chunk, left, used, position)) {
        STORE_RELEASE(ledger.header->chunk_count, (uint32_t)position);
    } else {
        move_to_memory(chunk, used);
    }
}

static void detach_table(LedgerTable table, ForkCounts counts) {
    LedgerHeader *header = ledger.header;
    size_t filled = (size_t)ledger.counts[table] << ledger_row_log2(table);
    bool is_left = counts == FORK_COUNTS_AFRESH && ledger_table_is_left_to_parent(table);
    if (is_left) {
        header->first_chunks[table] = (uint32_t)(filled / LEDGER_CHUNK_SIZE);
    } else if (counts == FORK_COUNTS_AFRESH && table == TABLE_THREADS) {
        filled = 0;
    }
    for (size_t number = header->first_chunks[table];
         number < LEDGER_TABLE_CHUNK_LIMIT && ledger.chunks[number][table] != NULL; number++) {
        size_t used = filled - MIN(filled, number * LEDGER_CHUNK_SIZE);
        header->chunk_tables[chunk_count++] = (uint8_t)table;
        detach_chunk(ledger.chunks[number][table], is_left ? round_down(used, page_size()) : 0,
                     MIN(used, LEDGER_CHUNK_SIZE), chunk_count);
    }
    STORE_RELEASE(header->counts[table], ledger.counts[table]);
}

static void disown_counts(void) {
    ledger.header->first_own_tally = ledger.counts[TABLE_TALLIES];
    ledger.header->first_own_error = ledger.counts[TABLE_ERRORS];
}

static void detach_tables(ForkCounts counts) {
    chunk_count = 0;
    memset(ledger.header->counts, 0, sizeof ledger.header->counts);
    if (counts == FORK_COUNTS_AFRESH) {
        disown_counts();
    }
    for (LedgerTable table = 0; table < LEDGER_TABLES; table++) {
        detach_table(table, counts);
    }
}

// The parent goes on writing meanwhile, so only the rows that this process knows of are copied.
void ledger_detach(LedgerSharer *share, ForkCounts counts) {
    if (!is_shared && share == NULL) {
        return;
    }
    sharer = share;
    detach_chunk((char *)ledger.header, 0,
                 counts == FORK_COUNTS_AFRESH ? offsetof(LedgerHeader, told_balance)
                                              : sizeof *ledger.header,
                 0);
    detach_tables(counts);
}

void ledger_withdraw(void) {
    sharer = NULL;
    move_to_memory((char *)ledger.header, sizeof *ledger.header);
    memset(ledger.header->first_chunks, 0, sizeof ledger.header->first_chunks);
    detach_tables(FORK_KEEPS_COUNTS);
}

uint64_t ledger_read_clock(void) {
    const uint64_t grain = 100 * MICROSECOND; // threads share that cache line
    uint64_t now = clock_monotonic();
    uint64_t noted = LOAD_RELAXED(ledger.header->now);
    now = now > clock_origin ? now - clock_origin : noted;
    if (now > noted + grain) {
        STORE_RELAXED(ledger.header->now, now);
    }
    return now;
}

static bool note_is_inherited[LEDGER_NOTE_LIMIT];

void ledger_add_note(TextId text, bool is_inherited) {
    LedgerHeader *header = ledger.header;
    lock_acquire(&ledger_lock);
    if (header->note_count < LEDGER_NOTE_LIMIT) {
        header->notes[header->note_count] = text;
        note_is_inherited[header->note_count] = is_inherited;
        STORE_RELEASE(header->note_count, header->note_count + 1);
    }
    lock_release(&ledger_lock);
}

static void keep_inherited_notes(LedgerHeader *header) {
    uint32_t kept = 0;
    for (size_t i = 0; i < LEDGER_NOTE_LIMIT; i++) {
        if (note_is_inherited[i]) {
            header->notes[kept++] = header->notes[i];
        }
    }
    for (size_t i = 0; i < LEDGER_NOTE_LIMIT; i++) {
        note_is_inherited[i] = i < kept;
    }
    header->note_count = kept;
}

void ledger_start_own_counts(void) {
    LedgerHeader *header = ledger.header;
    disown_counts();
    clock_origin = clock_monotonic();
    header->is_fork = true;
    header->lacks_details = false;
    header->peak_number = latest_peak.value;
    keep_inherited_notes(header);
    header->thread_total = header->point_count = header->ended_count = 0;
    header->told_balance = header->peak = header->peak_time = header->now = 0;
    memset(header->lifetimes, 0, sizeof header->lifetimes);
    for (size_t index = 1; index < ledger.counts[TABLE_THREADS]; index++) {
        memset(ledger_row(TABLE_THREADS, index), 0, sizeof(LedgerThread));
    }
}
