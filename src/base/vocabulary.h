// The kinds of things that every layer speaks of. Their numbers are saved in files: only append.
#pragma once

#include <stdint.h>

// The call through which a block was obtained or released.
typedef enum {
    CALL_MALLOC,
    CALL_CALLOC,
    CALL_REALLOC,
    CALL_MEMALIGN,
    CALL_POSIX_MEMALIGN,
    CALL_ALIGNED_ALLOC,
    CALL_VALLOC,
    CALL_PVALLOC,
    CALL_NEW,
    CALL_NEW_ARRAY,
    CALL_POOL_ALLOC,
    CALL_RESERVE,
    CALL_FREE,
    CALL_DELETE,
    CALL_DELETE_ARRAY,
    CALL_POOL_DESTROY,
    CALL_USABLE_SIZE,
    CALL_API,   // any other function of puddle.h
    CALL_FAULT, // no call: the first frame is the instruction at which a signal arrived
    CALL_MMAP,
    CALL_MREMAP,
    CALL_BRK,
    CALL_SBRK,
    CALL_MUNMAP,
    CALL_ITEM_ADD,
    CALL_ITEM_RELEASE,
    CALL_CLIENT_REQUEST,
    CALL_KINDS
} Call;

typedef enum {
    ERROR_OVERFLOW,
    ERROR_UNDERFLOW,
    ERROR_WRITE_AFTER_FREE,
    ERROR_USE_AFTER_FREE,
    ERROR_DOUBLE_FREE,
    ERROR_INVALID_FREE,
    ERROR_MISMATCHED_FREE,
    ERROR_API_MISUSE,
    ERROR_KINDS
} ErrorKind;

typedef enum { LEAK_LOST, LEAK_INDIRECT, LEAK_POSSIBLE, LEAK_REACHABLE, LEAK_KINDS } LeakKind;

typedef enum { MODE_DEBUG, MODE_FAST, MODE_WATCH, MODE_KINDS } Mode;

// A native frame is an address, which is named later. Every other kind is a named frame: it is
// recorded with its function, file and line, and has no module or offset.
typedef enum { FRAME_NATIVE, FRAME_PYTHON, FRAME_JIT, FRAME_KINDS } FrameKind;

// The figures that sites are ranked by and budgets are set on.
typedef enum {
    MEASURE_LOST,      // bytes lost, directly or indirectly, and not hidden
    MEASURE_LIVE,      // bytes
    MEASURE_PEAK,      // bytes that were live when the process was at its peak
    MEASURE_CALLS,     // allocations
    MEASURE_TEMPORARY, // blocks freed before their thread's next allocation
    MEASURE_ALLOCATED, // bytes over the whole run
    MEASURE_MAPPED,    // bytes that the program has mapped itself and not unmapped
    MEASURE_KINDS
} Measure;

#define MEASURE_NAMES "lost", "live", "peak", "calls", "temporary", "allocated", "mapped"

typedef struct {
    uint64_t bytes;
    uint64_t blocks;
} Amount;

// Stands for any figure that was not measured, so that it is never shown as 0.
#define UNMEASURED UINT64_MAX

// Size bucket 0 counts requests of 0 or 1 byte; bucket n those from 2^n to 2^(n+1) - 1.
#define SIZE_BUCKETS 48

// Lifetime bucket n counts blocks that lived under 10^n microseconds; the last has the rest.
#define LIFETIME_BUCKETS 9

#define BUILD_ID_LIMIT 64 // bytes
#define DEPTH_LIMIT 128   // frames in a stack
