#include "heap/puddle.h"

#include <string.h>

#include "base/numbers.h"
#include "os/own_memory.h"

// Descriptors lie in shelves, each twice as long as the one before.
#define FIRST_SHELF_LOG2 4
#define SHELF_LIMIT 32

typedef union Descriptor {
    alignas(64) Puddle puddle;
} Descriptor;

static Lock lock;
static Descriptor *shelves[SHELF_LIMIT];
static size_t descriptor_count;
static Puddle *spare;

static unsigned shelf_of(size_t index, size_t *place) {
    size_t shifted = index + ((size_t)1 << FIRST_SHELF_LOG2);
    unsigned power = floor_log2(shifted);
    *place = shifted - ((size_t)1 << power);
    return power - FIRST_SHELF_LOG2;
}

static Puddle *add_descriptor(void) {
    size_t place;
    unsigned shelf = shelf_of(descriptor_count, &place);
    if (shelves[shelf] == NULL) {
        shelves[shelf] = own_allocate(sizeof(Descriptor) << (shelf + FIRST_SHELF_LOG2));
    }
    if (shelves[shelf] == NULL) {
        return NULL;
    }
    STORE_RELEASE(descriptor_count, descriptor_count + 1);
    return &shelves[shelf][place].puddle;
}

Puddle *puddle_descriptor_take(void) {
    lock_acquire(&lock);
    Puddle *puddle = spare;
    if (puddle != NULL) {
        spare = puddle->next;
        puddle->next = NULL;
    } else {
        puddle = add_descriptor();
    }
    lock_release(&lock);
    return puddle;
}

void puddle_descriptor_give_back(Puddle *puddle) {
    memset(puddle, 0, sizeof *puddle);
    lock_acquire(&lock);
    puddle->next = spare;
    spare = puddle;
    lock_release(&lock);
}

Puddle *puddles_next(size_t *cursor) {
    while (*cursor < LOAD_ACQUIRE(descriptor_count)) {
        size_t place;
        unsigned shelf = shelf_of((*cursor)++, &place);
        if (LOAD_ACQUIRE(shelves[shelf][place].puddle.is_published)) {
            return &shelves[shelf][place].puddle;
        }
    }
    return NULL;
}

void puddles_each_lock(LockAction *action) {
    action(&lock);
}
