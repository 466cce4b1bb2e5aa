#include "os/arena.h"

// Rows are saved as they lie in memory, so padding in one of them must stop the build.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#include "snapshot/snapshot.h"
#pragma GCC diagnostic pop

#include "snapshot/saved_form.h"

#include <string.h>

#include "base/numbers.h"
#include "snapshot/repair.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the saved format is little-endian");

#define FORMAT_VERSION 2
#define WORD sizeof(uint64_t)

// Damage costs at most this much of a table.
#define CHUNK_BYTES (64 * KIB)

// An earlier version's rows may be shorter than today's, by up to this factor.
#define ROW_GROWTH_LIMIT 4

[[gnu::nonstring]] static const char MAGIC[8] = "\x89PUDSNP\n";

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t oldest_reader; // the first version whose reader can make sense of this file
} FileHeader;

typedef struct {
    char table[12];
    uint32_t row_size;
    uint32_t first_row;
    uint32_t row_count;
    uint64_t rows_checksum;
    uint64_t checksum; // of the fields above
} ChunkHeader;

static_assert(sizeof(FileHeader) == 16 && sizeof(ChunkHeader) == 40, "headers have no padding");

typedef struct {
    char name[12];
    size_t row_size;
    size_t count;
    void *rows;
} Table;

#define NUMBER_TABLE(Row, name) TABLE_##name,
enum { TABLE_PROCESS, SNAPSHOT_TABLES(NUMBER_TABLE) TABLE_END, TABLE_COUNT };

// The process comes first and again as the end mark: without it nothing else has a meaning.
static void list_tables(const Snapshot *snapshot, Table tables[TABLE_COUNT]) {
    void *process = (void *)&snapshot->process;
    tables[TABLE_PROCESS] = (Table){"process", sizeof snapshot->process, 1, process};
    tables[TABLE_END] = (Table){"end", sizeof snapshot->process, 1, process};
#define LIST_TABLE(Row, name)                                                                      \
    tables[TABLE_##name] = (Table){#name, sizeof(Row), snapshot->name.count, snapshot->name.rows};
    SNAPSHOT_TABLES(LIST_TABLE)
}

#define FIRST_SUM 1

// Each step is invertible, so a change to any one word always changes the result.
static uint64_t checksum_step(uint64_t sum, uint64_t word) {
    return ((sum << 23 | sum >> 41) ^ word) * 0x9E3779B97F4A7C15ULL;
}

static uint64_t checksum_from(uint64_t sum, const char *bytes, size_t size) {
    for (; size >= WORD; bytes += WORD, size -= WORD) {
        uint64_t word;
        memcpy(&word, bytes, WORD);
        sum = checksum_step(sum, word);
    }
    uint64_t rest = 0;
    memcpy(&rest, bytes, size);
    return checksum_step(sum, rest);
}

static uint64_t checksum(const void *start, size_t size) {
    return checksum_from(FIRST_SUM, start, size);
}

static uint64_t header_checksum(const ChunkHeader *header) {
    return checksum(header, offsetof(ChunkHeader, checksum));
}

static size_t rows_per_chunk(const Table *table) {
    return CHUNK_BYTES / table->row_size;
}

static void encode_table(const Table *table, Buffer *out) {
    for (size_t first = 0; first < table->count; first += rows_per_chunk(table)) {
        size_t count = MIN(rows_per_chunk(table), table->count - first);
        size_t size = count * table->row_size;
        const char *rows = (const char *)table->rows + first * table->row_size;
        ChunkHeader header = {.row_size = (uint32_t)table->row_size,
                              .first_row = (uint32_t)first,
                              .row_count = (uint32_t)count,
                              .rows_checksum = checksum(rows, size)};
        memcpy(header.table, table->name, sizeof header.table);
        header.checksum = header_checksum(&header);
        buffer_append(out, &header, sizeof header);
        buffer_append(out, rows, size);
        buffer_repeat(out, '\0', round_up(size, WORD) - size);
    }
}

void snapshot_encode(const Snapshot *snapshot, Buffer *out) {
    Table tables[TABLE_COUNT];
    list_tables(snapshot, tables);
    size_t size = sizeof(FileHeader);
    for (const Table *table = tables; table < tables + TABLE_COUNT; table++) {
        size_t chunks = table->count / rows_per_chunk(table) + 1;
        size += table->count * table->row_size + chunks * (sizeof(ChunkHeader) + WORD);
    }
    buffer_reserve(out, size);

    FileHeader header = {.version = FORMAT_VERSION, .oldest_reader = FORMAT_VERSION};
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    buffer_append(out, &header, sizeof header);
    for (const Table *table = tables; table < tables + TABLE_COUNT; table++) {
        encode_table(table, out);
    }
}

typedef struct {
    const char *bytes;
    size_t size;
    size_t at;
    Table tables[TABLE_COUNT];
    bool is_damaged;
    bool has_end;
    bool has_process;
} Reader;

typedef struct {
    ChunkHeader header;
    size_t table;
    const char *rows;
} Chunk;

static size_t find_table(const Reader *reader, const ChunkHeader *header) {
    size_t table = 0;
    while (table < TABLE_COUNT &&
           memcmp(reader->tables[table].name, header->table, sizeof header->table) != 0) {
        table++;
    }
    return table;
}

// A table is never much larger than the file, which bounds the memory that a file can ask for.
static bool fits_table(const Reader *reader, const Chunk *chunk) {
    const ChunkHeader *header = &chunk->header;
    uint64_t end = (uint64_t)header->first_row + header->row_count;
    bool is_process = chunk->table == TABLE_PROCESS || chunk->table == TABLE_END;
    return header->row_count != 0 && header->row_size != 0 &&
           reader->tables[chunk->table].row_size <= ROW_GROWTH_LIMIT * (size_t)header->row_size &&
           end <= (is_process ? 1 : reader->size / header->row_size);
}

// Finds the next chunk of a known table, stepping over any bytes that are not a sound header.
static bool next_chunk(Reader *reader, Chunk *chunk) {
    while (reader->at + sizeof chunk->header <= reader->size) {
        memcpy(&chunk->header, reader->bytes + reader->at, sizeof chunk->header);
        if (chunk->header.checksum != header_checksum(&chunk->header)) {
            reader->is_damaged = true;
            reader->at += WORD;
            continue;
        }
        reader->at += sizeof chunk->header;
        size_t size = round_up((size_t)chunk->header.row_size * chunk->header.row_count, WORD);
        if (size > reader->size - reader->at) {
            return false;
        }
        chunk->rows = reader->bytes + reader->at;
        chunk->table = find_table(reader, &chunk->header);
        reader->at += size;
        if (chunk->table == TABLE_COUNT) {
            continue; // a later version's
        }
        if (fits_table(reader, chunk)) {
            return true;
        }
        reader->is_damaged = true;
    }
    return false;
}

// Gives each table its final size at once. Rows that turn out to be damaged then stay blank, and
// the others keep their indexes.
static bool size_tables(Reader *reader, Snapshot *snapshot) {
    size_t counts[TABLE_COUNT] = {0};
    reader->at = sizeof(FileHeader);
    for (Chunk chunk; next_chunk(reader, &chunk);) {
        size_t end = (size_t)chunk.header.first_row + chunk.header.row_count;
        counts[chunk.table] = MAX(counts[chunk.table], end);
    }
    bool has_room = true;
#define SIZE_TABLE(Row, name)                                                                      \
    has_room &=                                                                                    \
        counts[TABLE_##name] <= snapshot->name.count ||                                            \
        snapshot_add_##name(snapshot, counts[TABLE_##name] - snapshot->name.count) != NULL;
    SNAPSHOT_TABLES(SIZE_TABLE)
    list_tables(snapshot, reader->tables);
    return has_room;
}

// Fields that a later version appended to a row are left behind. Those that an earlier version
// lacks stay zero, so zero must always be their right value in such a file.
static void copy_rows(const Table *table, const Chunk *chunk) {
    char *rows = (char *)table->rows + chunk->header.first_row * table->row_size;
    if (chunk->header.row_size == table->row_size) {
        memcpy(rows, chunk->rows, chunk->header.row_count * table->row_size);
        return;
    }
    for (size_t i = 0; i < chunk->header.row_count; i++) {
        memcpy(rows + i * table->row_size, chunk->rows + i * chunk->header.row_size,
               MIN(table->row_size, chunk->header.row_size));
    }
}

#define LANES 4

static size_t rows_size(const Chunk *chunk) {
    return (size_t)chunk->header.row_size * chunk->header.row_count;
}

// Each step of a sum waits for the one before, so several chunks take hardly longer than one. A
// chunk may be blank.
static void checksum_together(const Chunk chunks[LANES], uint64_t sums[LANES]) {
    size_t shared = SIZE_MAX;
    uint64_t running[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        shared = MIN(shared, round_down(rows_size(&chunks[lane]), WORD));
        running[lane] = FIRST_SUM;
    }
    for (size_t at = 0; at < shared; at += WORD) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < LANES; lane++) {
            uint64_t word;
            memcpy(&word, chunks[lane].rows + at, WORD);
            running[lane] = checksum_step(running[lane], word);
        }
    }
    for (size_t lane = 0; lane < LANES && chunks[lane].rows != NULL; lane++) {
        sums[lane] = checksum_from(running[lane], chunks[lane].rows + shared,
                                   rows_size(&chunks[lane]) - shared);
    }
}

static void fill_tables(Reader *reader) {
    reader->at = sizeof(FileHeader);
    for (size_t count = LANES; count == LANES;) {
        Chunk chunks[LANES] = {0};
        count = 0;
        for (Chunk next; count < LANES && next_chunk(reader, &next);) {
            chunks[count++] = next;
        }
        uint64_t sums[LANES] = {0};
        checksum_together(chunks, sums);
        for (const Chunk *chunk = chunks; chunk < chunks + count; chunk++) {
            reader->has_end |= chunk->table == TABLE_END;
            if (sums[chunk - chunks] != chunk->header.rows_checksum) {
                reader->is_damaged = true;
                continue;
            }
            reader->has_process |= chunk->table == TABLE_PROCESS || chunk->table == TABLE_END;
            copy_rows(&reader->tables[chunk->table], chunk);
        }
    }
}

bool snapshot_is_encoded(const void *bytes, size_t size) {
    return size >= sizeof MAGIC && memcmp(bytes, MAGIC, sizeof MAGIC) == 0;
}

static const char TRUNCATED[] = "the snapshot is truncated: its end is missing";
static const char DAMAGED[] = "the snapshot is damaged: some of its parts fail their checks";

// Why the file cannot be read at all, or NULL.
static const char *read_file_header(const void *bytes, size_t size, FileHeader *header) {
    if (size == 0) {
        return "the file is empty";
    }
    if (memcmp(bytes, MAGIC, MIN(size, sizeof MAGIC)) != 0) {
        return "the file is not a Puddle snapshot";
    }
    if (size < sizeof *header) {
        return TRUNCATED;
    }
    memcpy(header, bytes, sizeof *header);
    if (header->oldest_reader == 0 || header->oldest_reader > header->version) {
        return DAMAGED;
    }
    if (header->oldest_reader > FORMAT_VERSION) {
        return "the snapshot was written by a newer Puddle, in a format that this one cannot read";
    }
    return NULL;
}

Decoded snapshot_decode(Snapshot *snapshot, const void *bytes, size_t size, const char **problem) {
    FileHeader header = {0};
    *problem = read_file_header(bytes, size, &header);
    if (*problem != NULL) {
        return DECODED_NOTHING;
    }
    Reader reader = {.bytes = bytes, .size = size};
    list_tables(snapshot, reader.tables);
    if (!size_tables(&reader, snapshot)) {
        *problem = "there is not enough memory to read the snapshot";
        return DECODED_NOTHING;
    }
    fill_tables(&reader);
    bool is_sound = snapshot_repair(snapshot);

    if (!reader.has_end && !reader.is_damaged) {
        *problem = TRUNCATED;
    } else if (reader.is_damaged || !is_sound) {
        *problem = DAMAGED;
    } else if (header.version > FORMAT_VERSION) {
        *problem = "the snapshot was written by a newer Puddle, and may hold more than is shown";
    } else {
        return DECODED_WHOLE;
    }
    if (!reader.has_process) {
        return DECODED_NOTHING;
    }
    snapshot_note(snapshot, "%s. The totals are whole, but the lists may not be.", *problem);
    if (snapshot->process.scan == SCAN_COMPLETE) {
        snapshot->process.scan = SCAN_PARTIAL;
    }
    return DECODED_PART;
}
