// Rows that the ledger and a snapshot store alike. They are part of both saved formats, and refer
// to text and sites by index.
#pragma once

#include <stdint.h>

// The offset of a NUL-terminated string in the text table. It is the host's text, unescaped.
typedef uint32_t TextId;

typedef struct {
    TextId path;
    TextId build_id; // lower-case hexadecimal; empty if the module has none
} ModuleRow;

typedef struct {
    uint32_t kind; // ErrorKind
    uint32_t is_hidden;
    uint32_t allocated_at; // sites; 0 where there is none or it is unknown
    uint32_t freed_at;
    uint32_t found_at;     // 0: found by the wall check of a report
    uint32_t neighbour_at; // where the adjacent block that may be to blame was allocated
    TextId detail;         // what else is known, as a phrase: "a stack address", "read"
    TextId data;           // the damaged bytes in hexadecimal, only with `show_data`
    uint32_t thread;       // the id of the thread that found it
    uint32_t at_guard;     // caught by a guard page: `found_at` is the culprit
    uint64_t count;        // occurrences; the other fields describe the first
    uint64_t time;
    uint64_t address;    // the block, or the pointer passed if it is in none
    uint64_t block_size; // UNMEASURED if there is no block or its size is no longer known
    int64_t offset;      // of the first damaged byte, or of an interior pointer, from the block
    uint64_t extent;     // bytes from the first damaged one to the last; 0 if none
    uint32_t pid;        // with `program`, who made it; 0 unless several processes were merged
    TextId program;
} ErrorRow;

// The detail of damage to a block from puddle_reserve.
#define DETAIL_RESERVED "it is reserved, so no guard page can follow its size"

// How a call was odd. The numbers are saved in files: only append.
typedef enum {
    ODD_ABSURD_SIZE,
    ODD_OVERFLOWING_COUNT,
    ODD_BAD_ALIGNMENT,
    ODD_UNEVEN_SIZE, // for its alignment
    ODD_REALLOC_TO_ZERO,
    ODD_CHOSEN_TO_FAIL,
    ODD_OVER_HEAP_LIMIT,
    ODDITIES
} Oddity;

static inline bool oddity_is_failure(uint32_t oddity) {
    return oddity == ODD_CHOSEN_TO_FAIL || oddity == ODD_OVER_HEAP_LIMIT;
}

// A call that was legal to make but probably a mistake, or one that failed on purpose.
typedef struct {
    uint32_t oddity;
    uint32_t site;
    uint64_t count; // occurrences; the arguments are the first one's
    uint64_t size;
    uint64_t other; // the count, the alignment or the heap's limit
} OddCallRow;

typedef struct {
    uint32_t id;
    uint32_t has_ended;
    uint64_t allocations;
    uint64_t allocated;
    uint64_t frees;
    uint64_t remote_frees; // of blocks that other threads allocated
} ThreadRow;

#define POINT_SITES 8

// A moment on the timeline, with the sites that held most then.
typedef struct {
    uint64_t time;
    uint64_t live;
    uint64_t resident; // may be UNMEASURED
    uint64_t site_bytes[POINT_SITES];
    uint32_t sites[POINT_SITES]; // largest first; 0 past the last
} PointRow;
