// Prints what each call does at the edges of its contract, to be compared with glibc's answers.
#include <stdio.h>

#include "allocators.h"

static void show(const char *what, void *block, size_t alignment, size_t size) {
    if (block)
        printf("%s: aligned=%d covered=%d\n", what, (uintptr_t)block % alignment == 0,
               malloc_usable_size(block) >= size);
    else
        printf("%s: NULL errno=%d\n", what, errno);
    free(block);
}

#define SHOW(call, alignment, size) (errno = 0, show(#call, call, alignment, size))

static size_t page;

static void ordinary_and_impossible_sizes(void) {
    const size_t sizes[] = {0,
                            1,
                            10,
                            123,
                            513 << 10,
                            SIZE_MAX,
                            SIZE_MAX - 15,
                            -page,
                            -(512ul << 10),
                            PTRDIFF_MAX,
                            1ul << 63,
                            (1ul << 50) - 1};
    for (int call = 0; call < CALLS; call++)
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            printf("call %d size %zu ", call, sizes[i]);
            SHOW(allocate(call, 256, sizes[i]), promised_alignment(call, 256), sizes[i]);
        }
}

// Compilers reason about a constant alignment, and clang 14 crashes on some of these.
static size_t unseen(volatile size_t value) {
    return value;
}

static void alignments(void) {
    SHOW(memalign(unseen(0), 10), 16, 10);
    SHOW(memalign(1, 10), 16, 10);
    SHOW(memalign(unseen(65), 10), 128, 10);
    SHOW(memalign(unseen(0x300), 10), 0x400, 10);
    SHOW(memalign(unseen(SIZE_MAX), 10), 1, 10);
    SHOW(memalign(unseen((1ul << 63) + 1), 10), 1, 10);
    SHOW(memalign(unseen(1ul << 62), 10), 1, 10);
    SHOW(aligned_alloc(1, 10), 16, 10);
    SHOW(aligned_alloc(64, 10), 64, 10);
    SHOW(pvalloc(5), page, page);
    SHOW(pvalloc(page + 1), page, 2 * page);
    for (size_t alignment = 8; alignment <= 16 << 20; alignment *= 2)
        SHOW(memalign(alignment, 100), alignment, 100);

    const size_t refused[] = {0, 1, 4, 24, 0x300, SIZE_MAX, 1ul << 62};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        void *output = &page;
        int result = posix_memalign(&output, refused[i], 10);
        printf("posix_memalign(%zu): %d untouched=%d\n", refused[i], result, output == &page);
    }
}

static void products(void) {
    SHOW(calloc(0, SIZE_MAX), 16, 0);
    SHOW(calloc(SIZE_MAX, 0), 16, 0);
    SHOW(calloc(1ul << 32, 1ul << 32), 16, 0);
    SHOW(calloc(SIZE_MAX / 2 + 2, 2), 16, 0);
    SHOW(reallocarray(NULL, 7, 9), 16, 63);
}

static void refused_resizes(void) {
    for (size_t size = 20; size < 20 << 20; size *= 100) {
        char *block = memset(malloc(size), 'k', size);
        SHOW(realloc(block, SIZE_MAX), 16, 0);
        SHOW(realloc(block, PTRDIFF_MAX), 16, 0);
        SHOW(realloc(block, 1ul << 50), 16, 0);
        SHOW(reallocarray(block, 2, SIZE_MAX / 2 + 2), 16, 0);
        SHOW(reallocarray(block, SIZE_MAX / 2 + 2, 2), 16, 0);
        printf("kept=%d\n", is_all(block, 'k', size));
        printf("realloc to 0 gives NULL: %d\n", realloc(block, 0) == NULL);
    }
}

static void errno_is_kept(void) {
    for (size_t size = 5; size <= 50000000; size *= 10) {
        void *block = malloc(size);
        errno = EDOM;
        free(block);
        free(NULL);
        printf("errno after free: %d\n", errno);
    }
}

int main(void) {
    page = (size_t)getpagesize();
    ordinary_and_impossible_sizes();
    alignments();
    products();
    refused_resizes();
    errno_is_kept();
    printf("usable size of NULL: %zu\n", malloc_usable_size(NULL));
    return 0;
}
