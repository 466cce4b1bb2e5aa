#include "os/own_memory.h"

#include <string.h>

#include "base/numbers.h"
#include "base/sort.h"
#include "os/arena.h"

#define CACHE_LINE ((size_t)64)
#define STEPS_LOG2 3 // sizes are rounded to eighths of a power of two
#define LIST_COUNT (64U << STEPS_LOG2)
#define MAPPING_LIMIT 4096
#define SMALLEST_MAPPING (512 * KIB)
#define LARGEST_MAPPING (32 * MIB)
#define LIMIT_ONE_IN 256                // of a limit on addresses, one mapping takes no more
#define SMALLEST_HUGE_MAPPING (8 * MIB) // so that the unused half of a huge page is a small share
#define SMALLEST_SPARE (64 * KIB)

// Left unused below each mapping's contents, to soak up an overrun from the mapping beneath.
#define MARGIN (64 * KIB)

typedef struct Piece {
    struct Piece *next;
    size_t size;
} Piece;

typedef struct {
    char *next;
    char *end;
    size_t mapped;
} Region;

static Lock lock;
static Region dense;
static Region sparse;
static Piece *released[LIST_COUNT];
static size_t released_since_trim;
static Piece *spares; // purged runs that `dense` moves on to before it maps more
static Range mappings[MAPPING_LIMIT];
static size_t mapping_count;

static size_t rounded_size(size_t size) {
    size = round_up(MAX(size, 1), CACHE_LINE);
    return round_up(size, MAX(CACHE_LINE, (size_t)1 << (floor_log2(size) - STEPS_LOG2)));
}

static Piece **list_for(size_t rounded) {
    unsigned power = floor_log2(rounded);
    size_t step = (rounded >> (power - STEPS_LOG2)) & ((1U << STEPS_LOG2) - 1);
    return &released[(power << STEPS_LOG2) | step];
}

static void push(Piece **list, void *memory, size_t size) {
    Piece *piece = memory;
    *piece = (Piece){.next = *list, .size = size};
    *list = piece;
}

static bool map_more(Region *region, size_t needed) {
    if (mapping_count == MAPPING_LIMIT) {
        return false;
    }
    size_t share = round_down(pages_limit() / LIMIT_ONE_IN, MARGIN);
    size_t largest = MIN(MAX(share, SMALLEST_MAPPING), LARGEST_MAPPING);
    size_t least = round_up(needed + MARGIN, MARGIN);
    size_t size = MAX(least, MIN(MAX(region->mapped, SMALLEST_MAPPING), largest));
    char *start = NULL;
    if (region == &dense && size >= SMALLEST_HUGE_MAPPING) {
        size = round_up(size, HUGE_PAGE_SIZE);
        start = pages_map_aligned(size, HUGE_PAGE_SIZE, 0);
        if (start != NULL) {
            pages_prefer_huge(start, size);
        }
    } else {
        start = pages_map(size);
    }
    if (start == NULL) {
        size = least;
        start = pages_map(size);
    }
    if (start == NULL) {
        return false;
    }
    mappings[mapping_count] = (Range){(uintptr_t)start, (uintptr_t)start + size};
    STORE_RELEASE(mapping_count, mapping_count + 1);
    *region = (Region){start + MARGIN, start + size, region->mapped + size};
    return true;
}

static bool use_spare(size_t needed) {
    Piece *spare = spares;
    if (spare == NULL || spare->size < needed) {
        return false;
    }
    spares = spare->next;
    dense.next = (char *)spare;
    dense.end = dense.next + spare->size;
    *spare = (Piece){0};
    return true;
}

static void *carve(Region *region, size_t size) {
    if (size > (size_t)(region->end - region->next) && !(region == &dense && use_spare(size)) &&
        !map_more(region, size)) {
        return NULL;
    }
    void *memory = region->next;
    region->next += size;
    return memory;
}

void *own_allocate(size_t size) {
    size = rounded_size(size);
    lock_acquire(&lock);
    Piece **list = list_for(size);
    Piece *reused = *list;
    void *memory = reused;
    if (reused != NULL) {
        *list = reused->next;
    } else {
        memory = carve(&dense, size);
    }
    lock_release(&lock);
    if (reused != NULL) {
        memset(memory, 0, size);
    }
    return memory;
}

void own_release(void *memory, size_t size) {
    if (memory == NULL) {
        return;
    }
    size = rounded_size(size);
    lock_acquire(&lock);
    push(list_for(size), memory, size);
    released_since_trim += size;
    lock_release(&lock);
}

void *own_reserve(size_t size) {
    lock_acquire(&lock);
    void *memory = carve(&sparse, round_up(size, page_size()));
    lock_release(&lock);
    return memory;
}

static void make_spare(uintptr_t start, uintptr_t end) {
    uintptr_t first_page = round_up(start, page_size());
    pages_purge((void *)first_page, round_down(end, page_size()) - first_page);
    pages_clear((void *)start, end - start);
    push(&spares, (void *)start, end - start);
}

// Pieces are mostly smaller than a page or two, so only runs of neighbours are worth purging.
static void purge_runs(Ranked *pieces, size_t count) {
    sort_ascending(pieces, count);
    for (size_t first = 0, past = 0; first < count; first = past) {
        uintptr_t end = pieces[first].key;
        for (; past < count && pieces[past].key == end; past++) {
            end += pieces[past].value;
        }
        if (end - pieces[first].key >= MAX(SMALLEST_SPARE, 2 * page_size())) {
            make_spare(pieces[first].key, end);
            continue;
        }
        for (size_t i = first; i < past; i++) {
            push(list_for(pieces[i].value), (void *)pieces[i].key, pieces[i].value);
        }
    }
}

static size_t list_released(Ranked *pieces) {
    size_t count = 0;
    for (unsigned list = 0; list < LIST_COUNT; list++) {
        for (Piece *piece = released[list]; piece != NULL; piece = piece->next, count++) {
            if (pieces != NULL) {
                pieces[count] = (Ranked){(uintptr_t)piece, piece->size};
            }
        }
    }
    return count;
}

void own_trim(void) {
    lock_acquire(&lock);
    if (released_since_trim >= MAX(MIB, dense.mapped / 16)) {
        released_since_trim = 0;
        Arena scratch = {0};
        Ranked *pieces = arena_take(&scratch, list_released(NULL), sizeof *pieces);
        if (pieces != NULL) {
            size_t count = list_released(pieces);
            memset(released, 0, sizeof released);
            purge_runs(pieces, count);
        }
        arena_release(&scratch);
    }
    lock_release(&lock);
}

void own_each_mapping(void (*visit)(Range mapping, void *context), void *context) {
    for (size_t i = 0; i < LOAD_ACQUIRE(mapping_count); i++) {
        visit(mappings[i], context);
    }
}

void own_each_lock(LockAction *action) {
    action(&lock);
}
