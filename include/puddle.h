/* Puddle's calls for programs: named pools, their own pools, marks, reserved growth, and checks on
 * demand.
 *
 * Link with -lpuddle. Or define PUDDLE_OPTIONAL before including this file and link nothing: the
 * program then uses Puddle when it is preloaded, and plain malloc when it is not. The second half
 * of this file says what each call does then. Before glibc 2.34, that build needs -ldl.
 *
 * Every call may be made from any thread. Misuse is logged as an error and otherwise ignored. */
#ifndef PUDDLE_H
#define PUDDLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef PUDDLE_OPTIONAL
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifndef PUDDLE_API
#define PUDDLE_API extern
#endif

/* 1 if Puddle serves this process's malloc, otherwise 0. */
PUDDLE_API int puddle_is_present(void);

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

/* For a pool of the program's own: says that a range of a heap block, a mapping or a global is now
 * an item. It is then counted, and reported if it leaks, like a block. NULL is ignored. */
PUDDLE_API void puddle_item_add(const void *start, size_t size);

/* Says that the item at `start` has grown or shrunk where it lies. */
PUDDLE_API void puddle_item_resize(const void *start, size_t size);

/* Says that the item at `start` is free. Pointers that are left in it no longer count. */
PUDDLE_API void puddle_item_release(const void *start);

/* The same for every item that lies wholly in the range, as when an arena is reset. */
PUDDLE_API void puddle_item_release_all(const void *start, size_t size);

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

/* The block or item that `pointer` points into, and all that it holds, is never reported as a leak.
 */
PUDDLE_API void puddle_ignore(const void *pointer);

/* Stands for a figure that this run does not measure. */
#define PUDDLE_UNMEASURED UINT64_MAX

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

#ifdef PUDDLE_OPTIONAL
/* Casts that suit both C and C++ would trip a strict project's warnings. */
#pragma GCC system_header

/* What the calls do without Puddle. */

static __inline__ int puddle_absent_is_present(void) {
    return 0;
}

/* The pool is just its item size. free() tells it nothing, so it cannot know its live items. */
static __inline__ puddle_pool *puddle_absent_pool_create(const char *name, size_t item_size) {
    size_t *pool;
    if (!name || item_size == 0 || item_size > PUDDLE_ITEM_LIMIT) {
        errno = EINVAL;
        return NULL;
    }
    pool = (size_t *)malloc(sizeof *pool);
    if (pool) {
        *pool = item_size;
    }
    return (puddle_pool *)pool;
}

static __inline__ void *puddle_absent_pool_alloc(puddle_pool *pool) {
    if (!pool) {
        errno = EINVAL;
        return NULL;
    }
    return malloc(*(size_t *)pool);
}

/* Visiting nothing would let the program carry on with a wrong answer. */
static __inline__ void puddle_absent_pool_each(puddle_pool *pool, void (*visit)(void *, void *),
                                               void *context) {
    (void)pool, (void)visit, (void)context;
    fputs("puddle_pool_each needs libpuddle.so: ask puddle_is_present() first\n", stderr);
    abort();
}

/* Items that were not freed stay allocated. */
static __inline__ void puddle_absent_pool_destroy(puddle_pool *pool) {
    free(pool);
}

static __inline__ void puddle_absent_item_add(const void *start, size_t size) {
    (void)start, (void)size;
}

static __inline__ void puddle_absent_item_resize(const void *start, size_t size) {
    (void)start, (void)size;
}

static __inline__ void puddle_absent_item_release(const void *start) {
    (void)start;
}

static __inline__ void puddle_absent_item_release_all(const void *start, size_t size) {
    (void)start, (void)size;
}

static __inline__ void puddle_absent_mark_push(const char *class_name, const char *method) {
    (void)class_name, (void)method;
}

static __inline__ void puddle_absent_mark_pop(void) {}

/* realloc may move this block. */
static __inline__ void *puddle_absent_reserve(size_t size, size_t capacity) {
    (void)capacity;
    return malloc(size);
}

static __inline__ long puddle_absent_check_walls(void) {
    return -1;
}

static __inline__ long puddle_absent_check_leaks(void) {
    return -1;
}

static __inline__ int puddle_absent_snapshot(const char *path) {
    (void)path;
    errno = ENOSYS;
    return -1;
}

static __inline__ void puddle_absent_ignore(const void *pointer) {
    (void)pointer;
}

static __inline__ puddle_stats puddle_absent_get_stats(void) {
    const uint64_t unknown = PUDDLE_UNMEASURED;
    puddle_stats stats = {unknown, unknown, unknown, unknown, unknown, unknown, unknown};
    return stats;
}

/* Each call is looked up once, by name. Weak symbols would not do: depending on the linker and on
 * -fPIE, a missing one is fixed at NULL for good. */
static __inline__ void *puddle_look_up(const char *name, void *if_absent) {
    void *const everywhere = NULL; /* RTLD_DEFAULT, which only _GNU_SOURCE reveals */
    int saved_errno = errno;
    int (*is_present)(void) = (int (*)(void))dlsym(everywhere, "puddle_is_present");
    void *call = is_present && is_present() ? dlsym(everywhere, name) : NULL;
    if (!call) {
        dlerror(); /* the program must not take this failure for its own */
    }
    errno = saved_errno;
    return call ? call : if_absent;
}

/* The program calls what the finder returns, so no frame of this file appears in a stack. */
#define PUDDLE_FINDER(name)                                                                        \
    static __inline__ __typeof__(puddle_##name) *puddle_find_##name(void) {                        \
        static void *remembered;                                                                   \
        void *call = __atomic_load_n(&remembered, __ATOMIC_RELAXED);                               \
        if (!call) {                                                                               \
            call = puddle_look_up("puddle_" #name, (void *)puddle_absent_##name);                  \
            __atomic_store_n(&remembered, call, __ATOMIC_RELAXED);                                 \
        }                                                                                          \
        return (__typeof__(puddle_##name) *)call;                                                  \
    }

PUDDLE_FINDER(is_present)
PUDDLE_FINDER(pool_create)
PUDDLE_FINDER(pool_alloc)
PUDDLE_FINDER(pool_each)
PUDDLE_FINDER(pool_destroy)
PUDDLE_FINDER(item_add)
PUDDLE_FINDER(item_resize)
PUDDLE_FINDER(item_release)
PUDDLE_FINDER(item_release_all)
PUDDLE_FINDER(mark_push)
PUDDLE_FINDER(mark_pop)
PUDDLE_FINDER(reserve)
PUDDLE_FINDER(check_walls)
PUDDLE_FINDER(check_leaks)
PUDDLE_FINDER(snapshot)
PUDDLE_FINDER(ignore)
PUDDLE_FINDER(get_stats)

#define puddle_is_present puddle_find_is_present()
#define puddle_pool_create puddle_find_pool_create()
#define puddle_pool_alloc puddle_find_pool_alloc()
#define puddle_pool_each puddle_find_pool_each()
#define puddle_pool_destroy puddle_find_pool_destroy()
#define puddle_item_add puddle_find_item_add()
#define puddle_item_resize puddle_find_item_resize()
#define puddle_item_release puddle_find_item_release()
#define puddle_item_release_all puddle_find_item_release_all()
#define puddle_mark_push puddle_find_mark_push()
#define puddle_mark_pop puddle_find_mark_pop()
#define puddle_reserve puddle_find_reserve()
#define puddle_check_walls puddle_find_check_walls()
#define puddle_check_leaks puddle_find_check_leaks()
#define puddle_snapshot puddle_find_snapshot()
#define puddle_ignore puddle_find_ignore()
#define puddle_get_stats puddle_find_get_stats()

#endif /* PUDDLE_OPTIONAL */

#ifdef __cplusplus
}
#endif

#endif
