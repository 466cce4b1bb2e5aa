#include "heap/hash.h"

#include "base/numbers.h"
#include "os/own_memory.h"

#define FIRST_TABLE_LOG2 14 // covers 1 GiB of addresses

// Up to this size a collision doubles the table, of which only the used pages cost memory. Past it
// a granule takes its second place instead, unless the table is crowded.
#define FREE_GROWTH_LOG2 20
#define CROWDED_ONE_IN 64

typedef struct {
    Puddle **entries;
    unsigned size_log2;
    bool has_displaced;
    Range unfiled; // covers the published puddles that found no place in it
} Table;

static Puddle *first_entries[1 << FIRST_TABLE_LOG2];
static Table first_table = {.entries = first_entries, .size_log2 = FIRST_TABLE_LOG2};

HashView hash_view = {first_entries, COUNT_OF(first_entries) - 1};

static Lock lock;
static Table *table = &first_table;
static size_t granules_filed;
static Range bounds = {UINTPTR_MAX, 0};

static size_t table_size(const Table *in) {
    return (size_t)1 << in->size_log2;
}

static Puddle **first_place(const Table *in, uintptr_t granule) {
    return &in->entries[granule & (table_size(in) - 1)];
}

static Puddle **second_place(const Table *in, uintptr_t granule) {
    return &in->entries[hash_second_place(granule, in->size_log2)];
}

static Range granules_of(const Puddle *puddle) {
    uintptr_t first = (uintptr_t)puddle->extent.base >> GRANULE_LOG2;
    return (Range){first, first + puddle->extent.size / GRANULE};
}

static Puddle *confirm(Puddle **place, uintptr_t address) {
    Puddle *puddle = LOAD_ACQUIRE(*place);
    return puddle != NULL && address - (uintptr_t)puddle->extent.base < puddle->extent.size ? puddle
                                                                                            : NULL;
}

SLOW_PATH static Puddle *search_all_puddles(uintptr_t address) {
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        if (confirm(&puddle, address) != NULL) {
            return puddle;
        }
    }
    return NULL;
}

Puddle *hash_find(uintptr_t address, uint64_t *second_probes) {
    for (;;) {
        const Table *in = LOAD_ACQUIRE(table);
        Puddle *puddle = confirm(first_place(in, address >> GRANULE_LOG2), address);
        if (puddle == NULL && LOAD_RELAXED(in->has_displaced)) {
            puddle = confirm(second_place(in, address >> GRANULE_LOG2), address);
            if (second_probes != NULL) {
                ++*second_probes;
            }
        }
        if (puddle == NULL && address < LOAD_RELAXED(in->unfiled.end) &&
            address >= LOAD_RELAXED(in->unfiled.start)) {
            puddle = search_all_puddles(address);
        }
        // An outgrown table is emptied, perhaps while we read it.
        if (puddle != NULL || in == LOAD_ACQUIRE(table)) {
            return puddle;
        }
    }
}

static bool file(Table *in, Puddle *puddle) {
    bool may_displace =
        in->size_log2 >= FREE_GROWTH_LOG2 && granules_filed <= table_size(in) / CROWDED_ONE_IN;
    Range granules = granules_of(puddle);
    for (uintptr_t granule = granules.start; granule < granules.end; granule++) {
        Puddle **place = first_place(in, granule);
        if (*place != NULL && *place != puddle && may_displace) {
            place = second_place(in, granule);
            STORE_RELAXED(in->has_displaced, true);
        }
        if (*place != NULL && *place != puddle) {
            return false;
        }
        STORE_RELEASE(*place, puddle);
    }
    return true;
}

static void unfile(Table *in, const Puddle *puddle) {
    Range granules = granules_of(puddle);
    for (uintptr_t granule = granules.start; granule < granules.end; granule++) {
        if (*first_place(in, granule) == puddle) {
            STORE_RELAXED(*first_place(in, granule), NULL);
        }
        if (in->has_displaced && *second_place(in, granule) == puddle) {
            STORE_RELAXED(*second_place(in, granule), NULL);
        }
    }
}

static bool file_everything(Table *in, Puddle *newcomer) {
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        if (!file(in, puddle)) {
            return false;
        }
    }
    return file(in, newcomer);
}

static void empty(const Table *old) {
    if (old != &first_table) {
        pages_purge(old->entries, table_size(old) * sizeof(Puddle *));
    }
}

static bool grow(Puddle *newcomer) {
    Table *larger = own_allocate(sizeof *larger);
    for (unsigned size_log2 = table->size_log2 + 1; larger != NULL; size_log2++) {
        *larger =
            (Table){.entries = own_reserve(sizeof(Puddle *) << size_log2), .size_log2 = size_log2};
        if (larger->entries == NULL) {
            break;
        }
        if (file_everything(larger, newcomer)) {
            const Table *old = table;
            STORE_RELEASE(table, larger);
            STORE_RELEASE(hash_view.entries, larger->entries);
            STORE_RELEASE(hash_view.mask, table_size(larger) - 1);
            empty(old);
            return true;
        }
        empty(larger);
    }
    own_release(larger, sizeof *larger);
    return false;
}

static void leave_unfiled(Range extent) {
    Range *unfiled = &table->unfiled;
    STORE_RELAXED(unfiled->start,
                  unfiled->end != 0 ? MIN(unfiled->start, extent.start) : extent.start);
    STORE_RELAXED(unfiled->end, MAX(unfiled->end, extent.end));
}

static bool publish(Puddle *puddle, bool may_refuse) {
    uintptr_t base = (uintptr_t)puddle->extent.base;
    Range extent = {base, base + puddle->extent.size};
    lock_acquire(&lock);
    granules_filed += puddle->extent.size / GRANULE;
    bounds = (Range){MIN(bounds.start, extent.start), MAX(bounds.end, extent.end)};
    bool is_filed = file(table, puddle) || grow(puddle);
    if (!is_filed && may_refuse) {
        unfile(table, puddle);
        granules_filed -= puddle->extent.size / GRANULE;
    } else {
        if (!is_filed) {
            leave_unfiled(extent);
        }
        STORE_RELEASE(puddle->is_published, true);
    }
    lock_release(&lock);
    return is_filed;
}

bool hash_publish(Puddle *puddle) {
    return publish(puddle, true);
}

void hash_publish_again(Puddle *puddle) {
    publish(puddle, false);
}

void hash_withdraw(Puddle *puddle) {
    lock_acquire(&lock);
    unfile(table, puddle);
    STORE_RELEASE(puddle->is_published, false);
    granules_filed -= puddle->extent.size / GRANULE;
    lock_release(&lock);
}

Range hash_bounds(void) {
    return bounds;
}

void hash_each_lock(LockAction *action) {
    action(&lock);
}
