#include "heap/pool.h"

#include <string.h>

#include "base/numbers.h"
#include "heap/hash.h"
#include "os/own_memory.h"

#define LONGEST_PUDDLE (8 * GRANULE)
#define WASTE_ONE_IN 16

// With gaps, this much lies before the first slot, so that a modest underrun stays in the puddle.
#define SMALLEST_LEAD 256

typedef struct {
    alignas(64) Lock lock;
} Shard;

Pool class_pools[CLASS_COUNT];

static Shard shards[SHARD_COUNT];
static SlotFormat format;

void pool_init(Pool *pool, size_t stride, unsigned bin, unsigned label) {
    size_t natural_alignment = MIN(stride & -stride, SMALLEST_PAGE_SIZE);
    size_t lead = format.gap != 0 ? MAX(natural_alignment, SMALLEST_LEAD) : 0;
    size_t size = round_up(lead + stride, GRANULE);
    while (size < LONGEST_PUDDLE && lead + (size - lead) % stride > size / WASTE_ONE_IN) {
        size += GRANULE;
    }
    *pool = (Pool){.stride = (uint32_t)stride,
                   .capacity = (uint32_t)(stride - format.gap),
                   .bin = bin,
                   .freed_bin = bin,
                   .label = label,
                   .lead = (uint32_t)lead,
                   .puddle_size = (uint32_t)size};
}

void pools_start(const SlotFormat *slot_format) {
    format = *slot_format;
    size_classes_start(format.gap + BLOCK_ALIGNMENT);
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        pool_init(&class_pools[size_class], size_class_stride(size_class), size_class, 0);
    }
}

const SlotFormat *pools_slot_format(void) {
    return &format;
}

// A puddle's free map, records and reach bytes are one piece, in that order.
static size_t free_map_size(size_t slot_count) {
    return round_up(slot_count, 64) / 8;
}

static size_t metadata_size(size_t slot_count) {
    return free_map_size(slot_count) + slot_count * (format.record_size + format.has_reach);
}

static void dissolve(Puddle *puddle) {
    if (puddle->is_published) {
        hash_withdraw(puddle);
    }
    own_release(puddle->free_map, metadata_size(puddle->slot_count));
    if (puddle->extent.base != NULL) {
        extent_give_back(puddle->extent, true);
    }
    __atomic_sub_fetch(&puddle->pool->puddle_count, 1, __ATOMIC_RELEASE);
    puddle_descriptor_give_back(puddle);
}

static Puddle *create_puddle(Pool *pool, unsigned shard) {
    Puddle *puddle = puddle_descriptor_take();
    if (puddle == NULL) {
        return NULL;
    }
    uint32_t count = (pool->puddle_size - pool->lead) / pool->stride;
    ATOMIC_ADD(pool->puddle_count, 1);
    puddle->pool = pool;
    puddle->slot_count = count;
    puddle->free_map = own_allocate(metadata_size(count));
    bool is_dirty;
    if (puddle->free_map == NULL ||
        !extent_take(&puddle->extent, (ExtentRequest){pool->puddle_size, EXTENT_FOR_SLOTS, 0},
                     &is_dirty)) {
        dissolve(puddle);
        return NULL;
    }
    memset(puddle->free_map, 0xFF, count / 64 * sizeof(uint64_t));
    if (count % 64 != 0) {
        puddle->free_map[count / 64] = ((uint64_t)1 << (count % 64)) - 1;
    }
    puddle->free_count = count;
    puddle->shard = shard;
    puddle->records = (char *)puddle->free_map + free_map_size(count);
    puddle->reach = (uint8_t *)puddle->records + count * format.record_size;
    puddle->stride = pool->stride;
    puddle->capacity = pool->capacity;
    puddle->bin = pool->freed_bin;
    puddle->reciprocal = UINT64_MAX / pool->stride + 1;
    puddle->slots = puddle->extent.base + pool->lead;
    puddle->span = (size_t)count * pool->stride;
    if (!hash_publish(puddle)) {
        dissolve(puddle);
        return NULL;
    }
    return puddle;
}

// At the back, which gives it time to gather more free slots before its turn.
static void join_ring(Puddle *puddle) {
    Puddle **ring = &puddle->pool->partial[puddle->shard];
    if (*ring == NULL) {
        *ring = puddle->next = puddle->previous = puddle;
        return;
    }
    puddle->next = *ring;
    puddle->previous = (*ring)->previous;
    puddle->previous->next = puddle;
    puddle->next->previous = puddle;
}

static void leave_ring(Puddle *puddle) {
    Puddle **ring = &puddle->pool->partial[puddle->shard];
    puddle->previous->next = puddle->next;
    puddle->next->previous = puddle->previous;
    if (*ring == puddle) {
        *ring = puddle->next != puddle ? puddle->next : NULL;
    }
}

// Takes the lowest free slots, and stores them downwards from `end`.
static size_t take_from_puddle(Puddle *puddle, Slot *end, size_t wanted) {
    size_t count = MIN(wanted, puddle->free_count);
    size_t word = puddle->first_free_word;
    uint64_t bits = puddle->free_map[word];
    char *const slots = puddle->slots;
    char *const records = puddle->records;
    const size_t stride = puddle->stride;
    const size_t record_size = format.record_size;
    size_t index = 0;
    for (const Slot *last = end - count; end != last;) {
        while (bits == 0) {
            puddle->free_map[word++] = 0;
            bits = puddle->free_map[word];
        }
        index = word * 64 + (size_t)__builtin_ctzll(bits);
        bits &= bits - 1;
        *--end = (Slot){slots + index * stride, records + index * record_size};
    }
    puddle->free_map[word] = bits;
    puddle->first_free_word = (uint32_t)word;
    puddle->free_count -= (uint32_t)count;
    if (index >= puddle->carved) {
        if (format.prepare != NULL) {
            format.prepare(puddle, puddle->carved, index + 1);
        }
        STORE_RELEASE(puddle->carved, (uint32_t)index + 1);
    }
    if (puddle->free_count == 0) {
        leave_ring(puddle);
    }
    return count;
}

size_t pool_take(Pool *pool, unsigned shard, Slot *slots, size_t wanted) {
    size_t missing = wanted;
    lock_acquire(&shards[shard].lock);
    if (pool->partial[shard] == NULL) {
        Puddle *puddle = create_puddle(pool, shard);
        if (puddle != NULL) {
            join_ring(puddle);
        }
    }
    while (missing != 0 && pool->partial[shard] != NULL) {
        missing -= take_from_puddle(pool->partial[shard], slots + missing, missing);
    }
    lock_release(&shards[shard].lock);
    if (missing != 0) {
        memmove(slots, slots + missing, (wanted - missing) * sizeof *slots);
    }
    return wanted - missing;
}

FAST_PATH Puddle *locate(const char *block, size_t *index) {
    Puddle *puddle = hash_first_probe(block);
    if (UNLIKELY(puddle == NULL || !puddle_slot_starting_at(puddle, block, index))) {
        puddle = hash_find((uintptr_t)block, NULL);
        puddle_slot_starting_at(puddle, block, index);
    }
    return puddle;
}

static void inspect_and_dissolve(Puddle *puddle) {
    if (format.inspect != NULL) {
        format.inspect(puddle);
    }
    dissolve(puddle);
}

void pools_give_back(const Slot *slots, size_t count) {
    Lock *held = NULL;
    Puddle *emptied = NULL;
    for (size_t i = 0; i < count; i++) {
        size_t index;
        Puddle *puddle = locate(slots[i].block, &index);
        if (UNLIKELY(held != &shards[puddle->shard].lock)) {
            if (held != NULL) {
                lock_release(held);
            }
            held = &shards[puddle->shard].lock;
            lock_acquire(held);
        }
        puddle->free_map[index / 64] |= (uint64_t)1 << (index % 64);
        puddle->first_free_word = MIN(puddle->first_free_word, (uint32_t)(index / 64));
        if (puddle->free_count++ == 0) {
            join_ring(puddle);
        }
        if (UNLIKELY(puddle->free_count == puddle->slot_count)) {
            leave_ring(puddle);
            puddle->next = emptied;
            emptied = puddle;
        }
    }
    if (held != NULL) {
        lock_release(held);
    }
    while (emptied != NULL) {
        Puddle *puddle = emptied;
        emptied = puddle->next;
        inspect_and_dissolve(puddle);
    }
}

void pool_drop_puddle(Puddle *puddle) {
    lock_acquire(&shards[puddle->shard].lock);
    if (puddle->free_count != 0) {
        leave_ring(puddle);
    }
    lock_release(&shards[puddle->shard].lock);
    inspect_and_dissolve(puddle);
}

void pools_each_lock(LockAction *action) {
    for (size_t shard = 0; shard < SHARD_COUNT; shard++) {
        action(&shards[shard].lock);
    }
}
