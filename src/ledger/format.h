// The ledger's layout: what the process keeps up to date about its heap, in a form that another
// process can read from a mapped file, at any moment or after a SIGKILL.
//
// A header is followed by chunks, each holding rows of one table. Rows are only ever appended, and
// refer to each other by index. Row 0 of each table is blank. A count is raised after its rows are
// written. A fork child's file lacks the chunks that only its parent's counts need. Any change to
// this layout raises LEDGER_VERSION.
#pragma once

#include <stddef.h>

#include "base/compiler.h"
#include "base/rows.h"
#include "base/vocabulary.h"
#include "ledger/rise.h"
#include "os/pages.h"

#define LEDGER_MAGIC "PUDDLEDG"
#define LEDGER_VERSION 2
#define LEDGER_CHUNK_LOG2 16
#define LEDGER_CHUNK_SIZE ((size_t)1 << LEDGER_CHUNK_LOG2)
#define LEDGER_CHUNK_LIMIT 32768      // in all
#define LEDGER_TABLE_CHUNK_LIMIT 8192 // in one table

// Sites and tallies are numbered in this many bits, as a block's record has them.
#define LEDGER_ROW_BITS 22
#define LEDGER_ROW_LIMIT ((uint32_t)1 << LEDGER_ROW_BITS)

typedef enum {
    TABLE_TEXT,    // bytes; no string crosses a chunk
    TABLE_MODULES, // ModuleRow
    TABLE_FRAMES,
    TABLE_STACKS, // bytes: ledger/packed_stack.h
    TABLE_SITES,
    TABLE_TALLIES,
    TABLE_THREADS,
    TABLE_ERRORS, // ErrorRow
    TABLE_POOLS,
    TABLE_DETAILS,
    TABLE_TRENDS,
    TABLE_MAPPED,
    LEDGER_TABLES
} LedgerTable;

#define LEDGER_LINE_LIMIT ((1U << 28) - 1)

typedef struct {
    union {
        uint64_t offset;
        struct { // of a named frame
            TextId function;
            TextId file;
        };
    };
    uint32_t module_or_line : 28;
    uint32_t kind : 4; // FrameKind
    uint32_t identity; // the same in every run
} LedgerFrame;

static inline uint32_t ledger_frame_module(const LedgerFrame *frame) {
    return frame->kind == FRAME_NATIVE ? frame->module_or_line : 0;
}

enum {
    SITE_IS_CUT = 1,
    SITE_IS_LOADERS = 2, // the dynamic loader made the call
    SITE_IS_IGNORED = 4, // the program had switched leak checks off
    // In mode=watch: a caller alone if the stack is cut after one frame, and otherwise a sample.
    // The same stack without the flag has the same id.
    SITE_IS_SAMPLED = 8,
};

#define SITE_FLAGS_MASK 15U
#define SITE_CALL_MASK 63U

typedef struct {
    uint32_t check;                         // of its key's hash, the half that the index leaves out
    uint32_t stack;                         // with its mark and pool
    uint32_t trend;                         // 0 until the timeline finds that it holds memory
    uint32_t first_tally : LEDGER_ROW_BITS; // 0 if the thread that added the site took none
    uint32_t call : 6;
    uint32_t flags : 4;
} LedgerSite;

typedef struct {
    union {
        Rise rise;
        uint32_t rising_milliseconds; // in version 1
    };
    int64_t live; // summed here while the timeline takes a point, and otherwise 0
} LedgerTrend;

// What one site has mapped and not unmapped.
typedef struct {
    uint64_t bytes;
    uint64_t ranges;
    Rise rise;
    uint32_t site;
    uint32_t remaps;
} LedgerMapped;

// A mapping's row in the table of core/ranges.h. Those rows are not in the ledger, but the header
// says where they lie, so that the collector can read them out of a running process.
typedef struct {
    uint64_t start;
    uint64_t moment;
    uint64_t size;
    uint32_t site;       // 0 in a vacant row
    uint32_t counted_in; // a LedgerMapped, with RANGE_IS_PART
    uint64_t links[2];
} LedgerRange;

#define RANGE_IS_PART ((uint32_t)1 << 31)
#define LEDGER_RANGE_CHUNKS 16 // each is as large as all before it

typedef struct {
    uint64_t address;
    uint64_t size;
} RangeChunk;

// Who may write a tally. The numbers between these are threads, in the first tallies of sites.
#define TALLY_OWNER_NONE 0U // it is shared
#define TALLY_OWNER_UNNUMBERED 255U

// A part of one site's counts, in one cache line: ledger/tallies.h. A block may be freed in another
// tally than it was allocated in, so only the sum over a site's tallies means anything.
typedef struct {
    uint64_t allocations;
    uint64_t allocated;
    uint64_t frees;
    uint64_t freed;
    uint64_t at_peak; // allocated - freed at the peak numbered `peak_number`
    uint64_t temporary;
    uint32_t peak_number; // if it is not the latest, nothing has changed since the latest
    // The range of its sizes so far, apart from those that its detail keeps.
    uint16_t least_usual;
    uint16_t usual_count;
    uint32_t detail; // 0 until it needs one
    uint32_t site : LEDGER_ROW_BITS;
    uint32_t needs_care : 1; // it is shared, or its site is the loader's
    uint32_t may_be_chosen : 1;
    uint32_t owner : 8;
} Tally;

// The counts that most tallies never need.
typedef struct {
    uint64_t smallest;
    uint64_t largest;
    uint64_t remote_frees;
    uint64_t grows;
    uint64_t repeats; // reallocs of a block that had this site already
    uint64_t moves;
    uint64_t copied;
    float lifetime_total; // nanoseconds, weighted by how many blocks each sample stands for
    float lifetime_weight;
} TallyDetail;

// The counts of one thread, and of those that had its place before it.
typedef struct {
    uint64_t allocations;
    uint64_t allocated;
    uint64_t frees;
    uint64_t freed;
    // The thread tells the process its balance, allocated - freed, when that leaves this window.
    uint64_t window_start;
    uint64_t window_size;
    uint64_t told_balance;
    uint64_t remote_frees;

    uint64_t grows;
    uint64_t moves;
    uint64_t copied;
    uint64_t other_lookups; // of the hash, besides one for each free
    uint64_t second_probes;
    uint64_t guarded;
    uint64_t guard_fallbacks;
    ThreadRow arrival; // the present thread's id (0 if none), and the counts that it found
    uint64_t sizes[SIZE_BUCKETS];
} LedgerThread;

// Pools of one name and item size share a row.
typedef struct {
    TextId name;
    uint32_t item_size;
    uint64_t open_count;
} LedgerPool;

#define LEDGER_NOTE_LIMIT 16
#define LEDGER_POINT_LIMIT 64
#define LEDGER_ENDED_LIMIT 32
#define THREAD_NAME_SIZE 16 // the kernel's limit, with the NUL

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t mode;
    uint32_t pid;
    uint32_t parent_pid;
    TextId program;
    TextId command;
    TextId options;
    TextId unmeasured_reason;
    uint32_t is_descendant;
    uint32_t is_fork;
    uint64_t started_at;
    uint32_t counts[LEDGER_TABLES];
    uint32_t chunk_count;     // in the file
    uint32_t first_own_tally; // earlier ones, and their blocks, are a forking parent's
    uint32_t first_own_error;
    uint32_t thread_total;
    uint32_t note_count;
    TextId notes[LEDGER_NOTE_LIMIT];
    uint32_t stackless_site; // takes what the tables have no room for; the process's first site

    alignas(64) uint64_t told_balance; // the sum of the threads'
    uint64_t peak;
    uint64_t peak_time;
    uint64_t now; // when the clock was last read
    uint32_t peak_number;
    uint32_t point_count;
    uint32_t ended_count;
    uint64_t lifetimes[LIFETIME_BUCKETS];

    ThreadRow ended[LEDGER_ENDED_LIMIT]; // the busiest threads that have ended
    uint8_t chunk_tables[LEDGER_CHUNK_LIMIT];
    PointRow points[LEDGER_POINT_LIMIT];

    // These are zero in version 1.
    uint64_t stirred_at;                                    // the heap has hardly changed since
    char ended_names[LEDGER_ENDED_LIMIT][THREAD_NAME_SIZE]; // of `ended`
    uint32_t first_chunks[LEDGER_TABLES]; // how many of each table's chunks the file lacks
    uint32_t stack_sample;                // the option
    uint32_t lacks_details;               // there was no room for some
    uint32_t knows_mapped;                // every call that maps memory has been recorded
    LedgerMapped stackless_mapped;        // in mode=fast, all of them
    RangeChunk range_chunks[LEDGER_RANGE_CHUNKS];
} LedgerHeader;

static_assert(sizeof(LedgerHeader) <= LEDGER_CHUNK_SIZE, "the header takes one chunk's place");

// One mapping as a report sees it.
typedef struct {
    Range range;
    uint32_t counted_in;
    bool is_inherited;
    bool is_part; // the program chose its address, or laid another range over a part of it
} MappedRange;

static inline MappedRange mapped_range_of(const LedgerRange *row, const LedgerHeader *header) {
    return (MappedRange){{row->start, row->start + row->size},
                         row->counted_in & ~RANGE_IS_PART,
                         row->site < header->stackless_site,
                         (row->counted_in & RANGE_IS_PART) != 0};
}

// A thread's balance is at most this far from what it has told the process.
#define LEDGER_BALANCE_STEP ((uint64_t)64 << 10)

// In fast mode an allocation tells only when it refills a bin, so a whole cache may go untold too.
#define LEDGER_FAST_BALANCE_BOUND ((uint64_t)8 << 20)

// Rows are padded to a power of two, so that finding one takes only shifts.
FAST_PATH unsigned ledger_row_log2(LedgerTable table) {
    static const uint8_t sizes[LEDGER_TABLES] = {
        [TABLE_TEXT] = 0,  [TABLE_MODULES] = 3, [TABLE_FRAMES] = 4,   [TABLE_STACKS] = 0,
        [TABLE_SITES] = 4, [TABLE_TALLIES] = 6, [TABLE_THREADS] = 10, [TABLE_ERRORS] = 7,
        [TABLE_POOLS] = 4, [TABLE_DETAILS] = 6, [TABLE_TRENDS] = 4,   [TABLE_MAPPED] = 5};
    return sizes[table];
}

static_assert(sizeof(ModuleRow) <= 8 && sizeof(LedgerFrame) <= 16 && sizeof(LedgerSite) == 16 &&
                  sizeof(Tally) == 64 && sizeof(TallyDetail) == 64 && sizeof(LedgerTrend) == 16 &&
                  sizeof(LedgerThread) <= 1024 && sizeof(ErrorRow) <= 128 &&
                  sizeof(LedgerPool) <= 16 && sizeof(LedgerMapped) == 32,
              "each row fits its table");

FAST_PATH size_t ledger_rows_per_chunk(LedgerTable table) {
    return LEDGER_CHUNK_SIZE >> ledger_row_log2(table);
}

// Whether a fork child that counts afresh leaves a table's full chunks out of its own file.
static inline bool ledger_table_is_left_to_parent(LedgerTable table) {
    return table != TABLE_TEXT && table != TABLE_MODULES && table != TABLE_FRAMES &&
           table != TABLE_POOLS && table != TABLE_THREADS;
}

// Where a ledger's parts lie in this address space.
typedef struct {
    LedgerHeader *header;
    uint32_t counts[LEDGER_TABLES];
    uint32_t firsts[LEDGER_TABLES]; // earlier rows are out of reach, in a parent's file
    char *chunks[LEDGER_TABLE_CHUNK_LIMIT][LEDGER_TABLES];
} LedgerView;

FAST_PATH void *ledger_row_in(const LedgerView *view, LedgerTable table, size_t index) {
    size_t per_chunk = ledger_rows_per_chunk(table);
    return view->chunks[index / per_chunk][table] + (index % per_chunk << ledger_row_log2(table));
}
