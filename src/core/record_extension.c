#include "core/record_extension.h"

#include "os/own_memory.h"

#define PER_SHELF 1024

static Lock lock;
static RecordExtension *shelves[RECORD_FIELD_LIMIT / PER_SHELF];
static uint32_t count = 1;
static uint32_t spare;

static RecordExtension *extension_at(uint32_t index) {
    return &shelves[index / PER_SHELF][index % PER_SHELF];
}

static uint32_t take_index(void) {
    uint32_t index = spare;
    if (index != 0) {
        spare = extension_at(index)->serial;
        return index;
    }
    if (count == RECORD_FIELD_LIMIT) {
        return 0;
    }
    RecordExtension **shelf = &shelves[count / PER_SHELF];
    if (*shelf == NULL) {
        *shelf = own_allocate(PER_SHELF * sizeof **shelf);
    }
    return *shelf != NULL ? count++ : 0;
}

Record extension_attach(Record record) {
    if ((record & RECORD_EXTENDED) != 0) {
        return record;
    }
    lock_acquire(&lock);
    uint32_t index = take_index();
    lock_release(&lock);
    if (index == 0) {
        return record;
    }
    *extension_at(index) = (RecordExtension){.serial = record_extra(record)};
    return record_with_extra(record | RECORD_EXTENDED, index);
}

Record extension_detach(Record record) {
    RecordExtension *extension = extension_of(record);
    Record bare = record_with_extra(record & ~RECORD_EXTENDED, extension->serial);
    if (extension->release_count != NULL) {
        ATOMIC_ADD(*extension->release_count, 1);
    }
    lock_acquire(&lock);
    extension->serial = spare;
    spare = record_extra(record);
    lock_release(&lock);
    return bare;
}

RecordExtension *extension_of(Record record) {
    return (record & RECORD_EXTENDED) != 0 ? extension_at(record_extra(record)) : NULL;
}

void extension_ignore(Block block) {
    Record record = extension_attach(block_record(block));
    if (extension_of(record) != NULL) {
        extension_of(record)->is_ignored = true;
        block_set_record(block, record);
    }
}

void extensions_each_lock(LockAction *action) {
    action(&lock);
}
