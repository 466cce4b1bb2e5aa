// Leaves a few live blocks among many freed ones, and has the free pages between them purged.
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "host/steps.h"

#define TOTAL_BYTES (16 << 20)
#define SURVIVOR_BYTES 60000 // lie between two blocks that stay

static char *blocks[TOTAL_BYTES / 16];
static size_t size, count, spacing;

static void allocate_missing(void) {
    for (size_t i = 0; i < count; i++) {
        if (i % spacing != 0 || !blocks[i]) {
            blocks[i] = memset(malloc(size), 1, size);
        }
    }
}

static void leave_survivors(void) {
    size = (size_t)number_argument();
    count = TOTAL_BYTES / (size + 16);
    spacing = SURVIVOR_BYTES / size + 2;
    allocate_missing();
    for (size_t i = 0; i < count; i++) {
        if (i % spacing != 0) {
            free(blocks[i]);
        }
    }
}

// One that was freed early, and lies well away from the survivors.
static char *freed_block(void) {
    return blocks[20 * spacing + spacing / 2];
}

static void purge(void) {
    malloc_trim(0);
    unsigned char state;
    uintptr_t page = (uintptr_t)(freed_block() + size / 2) & -(uintptr_t)getpagesize();
    assert(mincore((void *)page, 1, &state) != 0 || (state & 1) == 0);
}

static void leave_purged(void) {
    leave_survivors();
    purge();
}

static void use_again(void) {
    leave_purged();
    allocate_missing();
    for (size_t i = 0; i < count; i++) {
        assert(blocks[i][0] == 1 && blocks[i][size - 1] == 1);
        free(blocks[i]);
    }
}

static void write_before_the_purge(void) {
    leave_survivors();
    freed_block()[8] = 7;
    purge();
}

static void free_again(void) {
    leave_purged();
    free(freed_block());
}

static void overflow_a_survivor(void) {
    leave_purged();
    blocks[20 * spacing][size] = 7;
}

static void overflow_after_reuse(void) {
    leave_purged();
    allocate_missing();
    freed_block()[size] = 7;
}

MAIN(CASE(leave_purged), CASE(use_again), CASE(write_before_the_purge), CASE(free_again),
     CASE(overflow_a_survivor), CASE(overflow_after_reuse))
