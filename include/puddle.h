/* Puddle's calls for programs: named pools, marks, reserved growth, and checks on demand.
 *
 * Link with -lpuddle. Or define PUDDLE_OPTIONAL before including this file and link nothing: the
 * program then uses Puddle when it is preloaded, and plain malloc when it is not.
 *
 * Every call may be made from any thread. Misuse is logged as an error and otherwise ignored. */
#ifndef PUDDLE_H
#define PUDDLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef PUDDLE_API
#define PUDDLE_API extern
#endif

typedef struct puddle_pool puddle_pool;

/* Items are 1 to PUDDLE_ITEM_LIMIT bytes, aligned to the largest power of two up to 16 that divides
 * their size. Returns NULL, with errno set, on failure. */
#define PUDDLE_ITEM_LIMIT 65536
PUDDLE_API puddle_pool *puddle_pool_create(const char *name, size_t item_size);

/* The item is released by plain free(). */
PUDDLE_API void *puddle_pool_alloc(puddle_pool *pool);

/* Visits the live items in address order. `visit` may free any item; items that it allocates may or
 * may not be visited. */
PUDDLE_API void puddle_pool_each(puddle_pool *pool, void (*visit)(void *item, void *context),
                                 void *context);

/* Releases every item at once. No other thread may be using the pool or its items. */
PUDDLE_API void puddle_pool_destroy(puddle_pool *pool);

/* Blocks that this thread allocates until the matching pop carry the mark [class_name/method].
 * Marks nest. The strings are copied. */
PUDDLE_API void puddle_mark_push(const char *class_name, const char *method);
PUDDLE_API void puddle_mark_pop(void);

/* Allocates `size` bytes. realloc up to `capacity` never moves the block. */
PUDDLE_API void *puddle_reserve(size_t size, size_t capacity);

/* Checks every wall and freed fill now. Logs each damage and returns how many it found, or -1 if
 * this run has neither walls nor fills. */
PUDDLE_API long puddle_check_walls(void);

/* Scans for leaks now. Returns the number of lost blocks, direct and indirect, and logs a section
 * if there are any. Returns -1 if this run cannot scan. */
PUDDLE_API long puddle_check_leaks(void);

/* Saves a snapshot, with a leak scan, for `puddle report`. Returns 0, or -1 with errno set. */
PUDDLE_API int puddle_snapshot(const char *path);

/* The block that `pointer` points into, and all that it holds, is never reported as a leak. */
PUDDLE_API void puddle_ignore(const void *pointer);

typedef struct puddle_stats {
    uint64_t allocations; /* a realloc is one allocation and one free */
    uint64_t frees;
    uint64_t allocated_bytes;
    uint64_t live_blocks;
    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t errors;
} puddle_stats;

PUDDLE_API puddle_stats puddle_get_stats(void);

#ifdef __cplusplus
}
#endif

#endif
