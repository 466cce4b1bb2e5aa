#include "core/annex.h"

#include "os/own_memory.h"

#define PER_SHELF 1024

static Lock lock;
static Annex *shelves[RECORD_FIELD_LIMIT / PER_SHELF];
static uint32_t count = 1;
static uint32_t spare;

static Annex *annex_at(uint32_t index) {
    return &shelves[index / PER_SHELF][index % PER_SHELF];
}

static uint32_t take_index(void) {
    uint32_t index = spare;
    if (index != 0) {
        spare = annex_at(index)->serial;
        return index;
    }
    if (count == RECORD_FIELD_LIMIT) {
        return 0;
    }
    Annex **shelf = &shelves[count / PER_SHELF];
    if (*shelf == NULL) {
        *shelf = own_allocate(PER_SHELF * sizeof **shelf);
    }
    return *shelf != NULL ? count++ : 0;
}

Record annex_attach(Record record) {
    if ((record & RECORD_ANNEXED) != 0) {
        return record;
    }
    lock_acquire(&lock);
    uint32_t index = take_index();
    lock_release(&lock);
    if (index == 0) {
        return record;
    }
    *annex_at(index) = (Annex){.serial = record_extra(record)};
    return record_with_extra(record | RECORD_ANNEXED, index);
}

Record annex_detach(Record record) {
    Annex *annex = annex_of(record);
    Record bare = record_with_extra(record & ~RECORD_ANNEXED, annex->serial);
    lock_acquire(&lock);
    annex->serial = spare;
    spare = record_extra(record);
    lock_release(&lock);
    return bare;
}

Annex *annex_of(Record record) {
    return (record & RECORD_ANNEXED) != 0 ? annex_at(record_extra(record)) : NULL;
}

void annex_ignore(Block block) {
    Record record = annex_attach(block_record(block));
    if (annex_of(record) != NULL) {
        annex_of(record)->is_ignored = true;
        block_set_record(block, record);
    }
}

void annexes_each_lock(LockAction *action) {
    action(&lock);
}
