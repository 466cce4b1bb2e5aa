// jemalloc's own calls, on Puddle's heap. A block for which the program names an arena stays
// jemalloc's, because an arena may have special memory and can be destroyed as a whole.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "extended_calls.h"

// The parts of the flags word, from jemalloc.h.
#define ALIGNMENT_LOG2 0x3F
#define ZERO 0x40
#define ARENA_SHIFT 20

static void *(*their_mallocx)(size_t size, unsigned flags);
static void *(*their_rallocx)(void *block, size_t size, unsigned flags);
static size_t (*their_xallocx)(void *block, size_t size, size_t extra, unsigned flags);
static int (*their_mallctl)(const char *name, void *answer, size_t *answer_size, void *argument,
                            size_t argument_size);

static Shape shape_of(size_t size, unsigned flags) {
    return (Shape){size, (size_t)1 << (flags & ALIGNMENT_LOG2), (flags & ZERO) != 0};
}

static void *our_mallocx(size_t size, unsigned flags) {
    return flags >> ARENA_SHIFT != 0 ? their_mallocx(size, flags)
                                     : extended_allocate(shape_of(size, flags));
}

static void *our_rallocx(void *block, size_t size, unsigned flags) {
    return is_foreign(block) ? their_rallocx(block, size, flags)
                             : extended_resize(block, shape_of(size, flags));
}

// Answering with the present size says that the block could not be resized where it lies.
static size_t our_xallocx(void *block, size_t size, size_t extra, unsigned flags) {
    return is_foreign(block) ? their_xallocx(block, size, extra, flags) : malloc_usable_size(block);
}

// jemalloc would crash on looking for the arena of a block that it did not make.
static int our_mallctl(const char *name, void *answer, size_t *answer_size, void *argument,
                       size_t argument_size) {
    if (strcmp(name, "arenas.lookup") == 0 && argument != NULL && argument_size == sizeof(void *) &&
        extended_is_ours(*(void **)argument)) {
        return their_mallctl("thread.arena", answer, answer_size, NULL, 0);
    }
    return their_mallctl(name, answer, answer_size, argument, argument_size);
}

static const Redirection CALLS[] = {
    WRAPPED(mallocx),
    WRAPPED(rallocx),
    WRAPPED(xallocx),
    WRAPPED(mallctl),
    SAME_AS(dallocx, free),
    SAME_AS(sdallocx, free),
    SAME_AS(sallocx, malloc_usable_size),
    SAME_AS(nallocx, extended_real_size),
};

const ExtendedCalls JEMALLOC = {.telltale = "mallocx",
                                .release = "free",
                                .resize = "realloc",
                                .size = "malloc_usable_size",
                                .calls = {CALLS, COUNT_OF(CALLS)}};
