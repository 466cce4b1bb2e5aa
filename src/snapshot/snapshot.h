// The one model of what is known about a process's heap at one moment. The library fills it from
// its ledger and its scan, the command from files, and every output format reads it.
//
// It is a set of tables of plain rows that refer to each other by index. Row 0 of the modules,
// frames, sites and holders, and offset 0 of the text, are blank and stand for "none". Rows have
// no pointers and no hidden padding, because they are also the saved format. Times are nanoseconds
// since the process started. Any 64-bit figure may be UNMEASURED where its comment says so.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/numbers.h"
#include "base/rows.h"
#include "base/vocabulary.h"
#include "os/arena.h"

typedef enum {
    ENDING_RUNNING,    // a snapshot of a process that carries on
    ENDING_EXIT,       // `status` is the exit status
    ENDING_SIGNAL,     // `status` is the signal
    ENDING_EXEC,       // the process went on to run another program
    ENDING_UNFINISHED, // it died without a report; `status` is the signal, if one is known
    ENDING_KINDS
} Ending;

typedef enum {
    SCAN_NONE,    // leak figures and holders were not measured, and live walls were not checked
    SCAN_PARTIAL, // some roots were out of reach; a note says which
    SCAN_COMPLETE,
    SCAN_KINDS
} ScanState;

// Why resident memory differs from the heap's size, in bytes. All but `requested` may be
// UNMEASURED. resident = requested - untouched + rounding + walls + quarantine + caches + empty +
// metadata + not_heap + the process's `resident_in_mappings`.
typedef struct {
    uint64_t resident;
    uint64_t requested; // live blocks, as asked for; inherited ones too
    uint64_t untouched; // the part of that whose pages are not in memory
    uint64_t rounding;  // size classes, and room left for realloc
    uint64_t walls;
    uint64_t quarantine;
    uint64_t caches;   // free slots held by threads
    uint64_t empty;    // free slots in puddles, and empty puddles not yet returned
    uint64_t metadata; // slot records, the hash, the ledger, stack caches
    uint64_t not_heap; // code, globals, stacks, and any mappings that were not recorded
} SnapshotMemory;

// What a process or one of its sites has mapped itself and not unmapped. Its amounts count ranges
// as blocks. A figure means nothing unless the process's `mappings_known` has the bit for it.
typedef struct {
    Amount mapped;
    uint64_t resident;
    Amount unreferenced; // the part that nothing points to
    uint64_t remaps;     // calls of mremap, which is how a single range grows
} SnapshotMappings;

typedef enum {
    FAULT_UNKNOWN,
    FAULT_NONE, // the signal was sent, or was not about memory
    FAULT_READ,
    FAULT_WRITE,
    FAULT_JUMP,
    FAULT_UNTOLD, // a bad access of which the processor gives neither kind nor address
    FAULT_KINDS
} FaultKind;

// The access to memory that made a process crash.
typedef struct {
    uint64_t address;
    uint32_t kind;   // FaultKind
    uint32_t unused; // in place of padding
} SnapshotFault;

enum { KNOWS_MAPPED = 1, KNOWS_MAPPED_RESIDENT = 2, KNOWS_UNREFERENCED = 4 };

typedef struct {
    uint32_t pid;
    uint32_t parent_pid;
    TextId program;           // the base name of argv[0]
    TextId command;           // the arguments, joined by spaces
    TextId options;           // those that differ from the defaults
    TextId unmeasured_reason; // set if the program does not use Puddle's malloc: no figure counts
    uint32_t mode;            // Mode. MODE_FAST has totals and errors, but no allocation sites
    uint32_t ending;          // Ending
    uint32_t status;
    uint32_t scan;          // ScanState
    uint32_t is_descendant; // not the first process of its run
    uint32_t is_fork;       // a fork child, which counts only the blocks that it allocated itself
    uint32_t crash_site;    // with ENDING_SIGNAL: the stack at the signal, or 0
    uint32_t thread_total;  // threads that used the heap, of which the table lists the busiest
    uint64_t started_at;    // nanoseconds since 1970
    uint64_t duration;

    uint64_t allocations; // a realloc is one allocation and one free
    uint64_t frees;
    uint64_t allocated; // bytes
    Amount live;
    uint64_t peak; // bytes
    uint64_t peak_time;
    uint64_t peak_error;   // the bound on the peak's error: 0 with one thread
    uint64_t temporary;    // may be UNMEASURED; blocks freed before the thread's next allocation
    uint64_t remote_frees; // may be UNMEASURED; frees by another thread than the allocating one
    uint64_t grows;        // reallocs to a larger size
    uint64_t moves;        // reallocs that changed the address
    uint64_t copied;       // bytes that reallocs copied
    uint64_t stackless;    // allocations that lost their stack because the site table was full
    uint64_t sizes[SIZE_BUCKETS];         // exact counts; zero in MODE_FAST
    uint64_t lifetimes[LIFETIME_BUCKETS]; // estimated from samples; zero in MODE_FAST

    // Meaningful unless `scan` is SCAN_NONE. Hidden blocks are in `hidden` alone.
    Amount leaks[LEAK_KINDS];
    Amount hidden;        // by suppressions, the `only` filter or the program's own request
    uint64_t error_total; // occurrences of errors that are not hidden
    uint64_t hidden_errors;

    uint64_t hash_lookups;
    uint64_t hash_second_probes; // first_probe = lookups - second_probes; there is no third
    uint64_t guarded;            // blocks placed against a guard page
    uint64_t guard_fallbacks;    // chosen for a guard page, but given walls only
    SnapshotMemory memory;
    uint32_t is_merged;      // it adds several processes up, and `incidents` speaks for them
    uint32_t scan_is_waived; // the user or the program asked for no leak scan
    SnapshotMappings mappings;
    uint64_t mappings_known;
    uint64_t resident_in_mappings; // inherited ones too; meaningful with KNOWS_MAPPED_RESIDENT
    SnapshotFault fault;
} SnapshotProcess;

typedef struct {
    TextId path;
    TextId build_id;  // lower-case hexadecimal; empty if the module has none
    TextId real_path; // with every link followed; empty until the file has been opened for names
} SnapshotModule;

// A place in a module: a call instruction, or a variable that holds a block. Or a named frame,
// which has one symbol, and 0 for its module and offset.
typedef struct {
    uint64_t offset; // the address in the ELF file, as addr2line takes it: for a call, its last
                     // byte. Without a module, the address in the process
    uint32_t module;
    uint32_t first_symbol; // innermost inlined call first, the containing function last
    uint32_t symbol_count; // 0: no name is known
    uint32_t is_data;
    uint64_t function; // without a name: the offset at which its function starts; 0 if unknown
    uint32_t kind;     // FrameKind
    uint32_t unused;   // in place of padding
} SnapshotFrame;

typedef struct {
    TextId name;         // demangled
    TextId linkage_name; // as the linker knows it; empty if the same
    TextId file;
    uint32_t line;      // 0: unknown. For a variable, the byte offset within it
    TextId source_name; // without its class or parameters; empty if the same as `name`, or unknown
} SnapshotSymbol;

// What a site's figures rest on. Only mode=watch has any but the first.
typedef enum {
    BASIS_EXACT,
    BASIS_CALLER,   // blocks of which only the caller is known, and that no sample could place
    BASIS_ESTIMATE, // a share of its caller's figures
    BASIS_KINDS
} SiteBasis;

// A stack plus a mark. A site with no allocations has mappings, or is a stack that other rows use.
typedef struct {
    uint64_t id;          // the same in every run of the same binaries; shown as 16 hex digits
    uint32_t first_frame; // index into `stacks`, which holds frame indexes, innermost first
    uint32_t frame_count; // the allocator itself is not a frame: `call` names it
    uint32_t call;        // Call
    uint32_t is_cut;      // more frames lay beyond the last
    TextId mark;          // "[Class/method]", outermost first when nested
    uint32_t pool;        // index into `pools` plus one, or 0
    uint32_t holder;      // the end of the chain that holds most of its reachable bytes, or 0
    uint32_t is_hidden;   // its lost, indirect and possible blocks were moved to `hidden`

    uint64_t allocations;
    uint64_t allocated;
    Amount live;
    uint64_t at_peak; // its live bytes when the process was at its peak
    uint64_t smallest;
    uint64_t largest;
    uint64_t temporary;
    uint64_t remote_frees;
    uint64_t mean_lifetime; // of freed blocks, from samples; may be UNMEASURED
    uint64_t grows;         // growing reallocs made here; `largest` is the size that they reached
    uint64_t grown_blocks;  // blocks that began to grow here
    uint64_t moves;
    uint64_t copied;
    uint64_t rising_time; // for how long its live bytes had been setting new highs at `rose_at`
    Amount leaks[LEAK_KINDS];
    // Zero unless it set a new high late in the run. Version 1 had only `rising_time`, for the
    // whole run.
    uint64_t rose_at;
    uint64_t gained; // live bytes, during `rising_time`
    uint32_t basis;  // SiteBasis
    uint32_t unused; // in place of padding
    // A site has either blocks or mappings. The three figures of its rise serve for both.
    SnapshotMappings mappings;
} SnapshotSite;

typedef enum {
    ROOT_NONE,
    ROOT_GLOBAL,
    ROOT_THREAD,
    ROOT_MAPPING,
    ROOT_RUNTIME,
    ROOT_KINDS
} RootKind;

// One link in a chain of pointers from a root to a block. Repeats of a site are one link.
typedef struct {
    uint32_t parent; // the link that holds this one, always an earlier row; 0 for a root
    uint32_t site;   // 0 for a root
    uint32_t root;   // RootKind. ROOT_RUNTIME: the loader's blocks, and those the program ignores
    uint32_t where;  // ROOT_GLOBAL: a frame. ROOT_THREAD: the thread id
    Amount held;     // the blocks of `site` that were reached this way
} SnapshotHolder;

// Blocks of `site` that belong to blocks of `owner`. An owner is a lost block, or a possible one
// that a reachable interior pointer holds, and it owns the indirect and possible blocks that it
// leads to. No block is in two rows, and no hidden block is in any. Some may be in none: version 1
// had no such table.
typedef struct {
    uint32_t owner;       // a site
    uint32_t site;        // may be `owner` again, as along a list
    uint32_t kind;        // LeakKind. LEAK_LOST only for the owners themselves, and only in a cycle
    uint32_t is_in_cycle; // these blocks lead back to their owner
    uint64_t cycle; // 0 unless the owners are part of cycles; the same for the same set of sites
    Amount owned;
} SnapshotOwnership;

// Ownerships that agree in all but `owned` are one row.
static inline bool ownership_is_same(const SnapshotOwnership *one, const SnapshotOwnership *other) {
    return one->owner == other->owner && one->site == other->site && one->kind == other->kind &&
           one->is_in_cycle == other->is_in_cycle && one->cycle == other->cycle;
}

static inline uint64_t ownership_hash(const SnapshotOwnership *row) {
    return hash_step(hash_step(row->cycle, row->owner), row->site);
}

typedef ErrorRow SnapshotError;

// A size class (no name), a named pool, or the large blocks (no name, item_size 0).
typedef struct {
    TextId name;
    uint32_t is_destroyed;
    uint64_t item_size;   // the largest request that a slot takes
    uint64_t allocations; // may be UNMEASURED
    Amount live;          // may be UNMEASURED
    uint64_t slots;       // may be UNMEASURED; occupancy is live.blocks / slots
    uint64_t puddles;     // may be UNMEASURED
} SnapshotPool;

// How the slot map spells a slot's state.
enum {
    SLOT_MAP_UNUSED = '.',
    SLOT_MAP_FREE = 'f',
    SLOT_MAP_HELD = 'q', // free, but in a quarantine or a thread's cache
    SLOT_MAP_LIVE = 'a',
    SLOT_MAP_LOST = 'l',
    SLOT_MAP_INDIRECT = 'i',
    SLOT_MAP_POSSIBLE = 'p',
};

// The table holds an even sample of the puddles when there are many.
typedef struct {
    uint64_t address;
    uint32_t pool; // index into `pools`
    TextId slots;  // one SLOT_MAP character per slot
} SnapshotPuddle;

typedef struct {
    ThreadRow counts;
    char name[16]; // as the kernel has it, with a NUL; empty if unknown
} SnapshotThread;

typedef PointRow SnapshotPoint;

// What one suppression rule, or the `only` filter, hid.
typedef struct {
    TextId name;
    TextId origin; // "FILE:LINE"
    Amount blocks;
    uint64_t errors;
} SnapshotRule;

typedef enum {
    INCIDENT_CRASH,
    INCIDENT_NO_VERDICT,
    INCIDENT_FINDINGS, // of a process whose figures are not in this snapshot
    INCIDENT_KINDS
} IncidentKind;

// A process that keeps a run from being clean, in a way that the summed figures do not show.
typedef struct {
    uint32_t kind; // IncidentKind
    uint32_t pid;
    TextId program;
    TextId reason;       // INCIDENT_NO_VERDICT: why, as a clause
    uint32_t signal;     // INCIDENT_CRASH
    uint32_t site;       // INCIDENT_CRASH: the stack at the signal, or 0
    SnapshotFault fault; // INCIDENT_CRASH
} SnapshotIncident;

// A limit of the `budget` option that a process passed.
typedef struct {
    uint64_t limit;
    uint64_t spent;
    uint32_t measure; // Measure
    uint32_t pid;
    TextId program;
    uint32_t unused; // in place of padding
} SnapshotOverrun;

#define SNAPSHOT_TABLES(TABLE)                                                                     \
    TABLE(char, text)                                                                              \
    TABLE(TextId, notes) /* sentences that qualify the figures */                                  \
    TABLE(SnapshotModule, modules)                                                                 \
    TABLE(SnapshotSymbol, symbols)                                                                 \
    TABLE(SnapshotFrame, frames)                                                                   \
    TABLE(uint32_t, stacks)                                                                        \
    TABLE(SnapshotPool, pools)                                                                     \
    TABLE(SnapshotSite, sites)                                                                     \
    TABLE(SnapshotError, errors)                                                                   \
    TABLE(OddCallRow, odd_calls)                                                                   \
    TABLE(SnapshotHolder, holders)                                                                 \
    TABLE(SnapshotOwnership, ownerships)                                                           \
    TABLE(SnapshotIncident, incidents)                                                             \
    TABLE(SnapshotOverrun, overruns)                                                               \
    TABLE(SnapshotRule, rules)                                                                     \
    TABLE(SnapshotThread, threads)                                                                 \
    TABLE(SnapshotPoint, timeline)                                                                 \
    TABLE(SnapshotPuddle, puddles)

typedef struct {
    Arena *arena; // owns every table
    SnapshotProcess process;
    // Totals of the sites that have no row. A snapshot that is saved has none such.
    struct {
        size_t sites;
        size_t growing_sites;
        Amount calls;
        Amount growth; // bytes copied, and steps
    } folded;
#define DECLARE_TABLE(Row, name)                                                                   \
    struct {                                                                                       \
        Row *rows; /* NOLINT(bugprone-macro-parentheses): a type */                                \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    } name; /* NOLINT(bugprone-macro-parentheses): a member */
    SNAPSHOT_TABLES(DECLARE_TABLE)
#undef DECLARE_TABLE
} Snapshot;

// Starts an empty snapshot with its blank rows. False if memory ran out.
bool snapshot_init(Snapshot *snapshot, Arena *arena);

// snapshot_add_sites(snapshot, count) and so on: append zeroed rows and return the first, or NULL
// if memory ran out. Earlier pointers into that table go stale.
#define DECLARE_ADD(Row, name) Row *snapshot_add_##name(Snapshot *snapshot, size_t count);
SNAPSHOT_TABLES(DECLARE_ADD)
#undef DECLARE_ADD

// Copies a string into the text table. Gives the empty text if memory ran out.
TextId snapshot_save_text(Snapshot *snapshot, const char *text);

void snapshot_note(Snapshot *snapshot, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline const char *snapshot_text(const Snapshot *snapshot, TextId id) {
    return snapshot->text.rows + id;
}

// The frame at `depth` in a site's stack.
static inline SnapshotFrame *snapshot_frame(const Snapshot *snapshot, const SnapshotSite *site,
                                            size_t depth) {
    return &snapshot->frames.rows[snapshot->stacks.rows[site->first_frame + depth]];
}
