#include "ledger/ledger.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/own_memory.h"
#include "os/system_call.h"

LedgerView ledger;
Lock ledger_lock;

static char file_path[PATH_MAX];
static KeptFile kept_file;
static bool file_takes_chunks;
static bool is_shared; // some chunk is mapped from a file
static uint32_t chunk_count;
static uint64_t clock_origin;

// Writing the chunk first, rather than leaving a hole, turns a full disk into an error here instead
// of a SIGBUS later. The file is mapped over Puddle's own memory, which the leak scan leaves out.
static bool move_to_file(char *chunk, size_t used, size_t position) {
    static char zeros[LEDGER_CHUNK_SIZE];
    int kept = kept_file_descriptor(&kept_file);
    int descriptor = kept >= 0 ? kept : file_open(file_path, O_RDWR | O_APPEND | O_NOFOLLOW);
    bool is_moved = file_write(descriptor, chunk, used) == 0 &&
                    file_write(descriptor, zeros, LEDGER_CHUNK_SIZE - used) == 0 &&
                    !system_call_failed(SYSTEM_CALL(SYS_mmap, chunk, LEDGER_CHUNK_SIZE,
                                                    PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                                                    descriptor, position * LEDGER_CHUNK_SIZE));
    if (kept < 0) {
        file_close(descriptor);
    }
    is_shared |= is_moved;
    return is_moved;
}

static void move_to_memory(char *chunk, size_t used) {
    static char copy[LEDGER_CHUNK_SIZE];
    memcpy(copy, chunk, used);
    SYSTEM_CALL(SYS_mmap, chunk, LEDGER_CHUNK_SIZE, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(chunk, copy, used);
}

static void create_file(const char *path) {
    int descriptor = -1;
    if (path != NULL && file_join_path(file_path, sizeof file_path, "", path)) {
        descriptor = file_open(file_path, O_WRONLY | O_CREAT | O_EXCL);
    }
    file_takes_chunks = descriptor >= 0;
    if (!file_takes_chunks) {
        file_path[0] = '\0';
    }
    file_close(descriptor);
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
    file_takes_chunks = file_takes_chunks && move_to_file(chunk, 0, chunk_count);
    if (file_takes_chunks) {
        STORE_RELEASE(ledger.header->chunk_count, chunk_count);
    }
    ledger.chunks[number][table] = chunk;
    return true;
}

bool ledger_start(const char *path) {
    ledger.header = own_reserve(LEDGER_CHUNK_SIZE);
    if (ledger.header == NULL) {
        return false;
    }
    memcpy(ledger.header->magic, LEDGER_MAGIC, sizeof ledger.header->magic);
    ledger.header->version = LEDGER_VERSION;
    clock_origin = clock_monotonic();
    create_file(path);
    file_takes_chunks =
        file_takes_chunks && move_to_file((char *)ledger.header, offsetof(LedgerHeader, ended), 0);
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

static void detach_chunk(char *chunk, size_t used, size_t position) {
    file_takes_chunks = file_takes_chunks && move_to_file(chunk, used, position);
    if (file_takes_chunks) {
        ledger.header->chunk_count = (uint32_t)position;
    } else {
        move_to_memory(chunk, used);
    }
}

// The parent goes on writing meanwhile, so only the rows that this process knows of are copied.
void ledger_detach(const char *path) {
    if (!is_shared) {
        return;
    }
    kept_file_drop(&kept_file);
    create_file(path);
    detach_chunk((char *)ledger.header, sizeof *ledger.header, 0);
    memcpy(ledger.header->counts, ledger.counts, sizeof ledger.counts);
    size_t numbers[LEDGER_TABLES] = {0};
    for (size_t position = 0; position < chunk_count; position++) {
        LedgerTable table = ledger.header->chunk_tables[position];
        size_t number = numbers[table]++;
        size_t filled = (size_t)ledger.counts[table] << ledger_row_log2(table);
        size_t used = filled - MIN(filled, number * LEDGER_CHUNK_SIZE);
        detach_chunk(ledger.chunks[number][table], MIN(used, LEDGER_CHUNK_SIZE), position + 1);
    }
}

void ledger_keep_file(void) {
    if (file_takes_chunks) {
        int descriptor = file_open(file_path, O_RDWR | O_APPEND | O_NOFOLLOW);
        kept_file_hold(&kept_file, descriptor);
        file_close(descriptor);
    }
}

void ledger_remove_file(void) {
    file_takes_chunks = false;
    if (file_path[0] != '\0') {
        file_remove(file_path);
    }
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

void ledger_start_own_errors(void) {
    ledger.header->first_own_error = ledger.counts[TABLE_ERRORS];
}

void ledger_start_own_counts(void) {
    LedgerHeader *header = ledger.header;
    ledger_start_own_errors();
    clock_origin = clock_monotonic();
    header->is_fork = true;
    header->first_own_tally = ledger.counts[TABLE_TALLIES];
    header->thread_total = header->note_count = header->point_count = header->ended_count = 0;
    header->told_balance = header->peak = header->peak_time = header->now = 0;
    memset(header->lifetimes, 0, sizeof header->lifetimes);
    for (size_t index = 1; index < ledger.counts[TABLE_THREADS]; index++) {
        memset(ledger_row(TABLE_THREADS, index), 0, sizeof(LedgerThread));
    }
}
