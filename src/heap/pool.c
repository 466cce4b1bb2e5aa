#include "heap/pool.h"

#include <string.h>

#include "base/numbers.h"
#include "heap/cache.h"
#include "heap/hash.h"
#include "heap/locking.h"
#include "heap/purge.h"
#include "os/own_memory.h"

// A pool's first puddles are as short as can be. Later ones are long, to be made less often.
#define SHORT_PUDDLES 4
#define MANY_SLOTS 32
#define WASTE_ONE_IN 16

// With gaps, this much lies before the first slot, so that a modest underrun stays in the puddle.
#define SMALLEST_LEAD 256

typedef struct {
    alignas(64) Lock lock;
} Shard;

Pool class_pools[CLASS_COUNT];

static Shard shards[SHARD_COUNT];
static SlotFormat format;

// Returns the shortest puddle size that holds many slots with little left over, or else the size
// that wastes least.
static size_t long_puddle_size(size_t stride, size_t lead) {
    size_t best = round_up(lead + stride, GRANULE);
    for (size_t size = best; size <= LONGEST_PUDDLE; size += GRANULE) {
        size_t count = (size - lead) / stride;
        if (count >= MANY_SLOTS && size - count * stride <= size / WASTE_ONE_IN) {
            return size;
        }
        best = count * best >= (best - lead) / stride * size ? size : best;
    }
    return best;
}

void pool_init(Pool *pool, size_t stride, unsigned bin, unsigned label) {
    size_t natural_alignment = MIN(stride & -stride, SMALLEST_PAGE_SIZE);
    size_t lead = format.gap != 0 ? MAX(natural_alignment, SMALLEST_LEAD) : 0;
    *pool = (Pool){.stride = (uint32_t)stride,
                   .capacity = (uint32_t)(stride - format.gap),
                   .bin = bin,
                   .freed_bin = bin,
                   .label = label,
                   .lead = (uint32_t)lead,
                   .long_puddle_size = (uint32_t)long_puddle_size(stride, lead)};
}

void pools_start(const SlotFormat *slot_format) {
    format = *slot_format;
    size_classes_start(format.gap + BLOCK_ALIGNMENT);
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        size_t stride = size_class_stride(size_class);
        pool_init(&class_pools[size_class], stride,
                  stride <= LARGEST_STRIDE ? size_class : BIN_NONE, 0);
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
        locking_uncover(puddle);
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
    size_t size = ATOMIC_ADD(pool->puddle_count, 1) <= SHORT_PUDDLES
                      ? round_up(pool->lead + pool->stride, GRANULE)
                      : pool->long_puddle_size;
    uint32_t count = (uint32_t)(size - pool->lead) / pool->stride;
    puddle->pool = pool;
    puddle->slot_count = count;
    puddle->free_map = own_allocate(metadata_size(count));
    ExtentRequest request = {
        .size = size, .use = pool->stride <= LARGEST_DENSE_STRIDE ? EXTENT_DENSE : EXTENT_SPARSE};
    bool is_dirty;
    if (puddle->free_map == NULL || !extent_take(&puddle->extent, request, &is_dirty)) {
        dissolve(puddle);
        return NULL;
    }
    memset(puddle->free_map, 0xFF, count / 64 * sizeof(uint64_t));
    if (count % 64 != 0) {
        puddle->free_map[count / 64] = ((uint64_t)1 << (count % 64)) - 1;
    }
    puddle->free_count = count;
    puddle->shard = (uint8_t)shard;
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

// The puddle joins at the back, which gives it time to gather more free slots before its turn.
static void join_ring(Puddle *puddle) {
    Puddle **ring = &puddle->pool->partial[puddle->shard];
    puddle->pool->partial_count[puddle->shard]++;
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
    puddle->pool->partial_count[puddle->shard]--;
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
    puddle->disuse = DISUSE_NONE;
    for (size_t i = 0; UNLIKELY(puddle_has_purged_pages(puddle)) && i < count; i++) {
        purge_undo(puddle, (size_t)(end[i].block - slots) / stride);
    }
    if (index >= puddle->carved) {
        if (format.prepare != NULL) {
            format.prepare(puddle, puddle->carved, index + 1);
        }
        STORE_RELEASE(puddle->carved, (uint32_t)index + 1);
        locking_cover(puddle);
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

// Accounts for slots that have been set in the puddle's free map.
FAST_PATH void count_returned(Puddle *puddle, uint32_t count, Puddle **emptied) {
    if (puddle->free_count == 0) {
        join_ring(puddle);
    }
    puddle->free_count += count;
    if (UNLIKELY(puddle->free_count == puddle->slot_count)) {
        leave_ring(puddle);
        puddle->next = *emptied;
        *emptied = puddle;
    }
}

void pools_put_back(const Slot *slots, size_t count, Puddle **emptied) {
    Lock *held = NULL;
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
        puddle->disuse = DISUSE_NONE;
        count_returned(puddle, 1, emptied);
    }
    if (held != NULL) {
        lock_release(held);
    }
}

void pools_dissolve(Puddle *emptied) {
    while (emptied != NULL) {
        Puddle *puddle = emptied;
        emptied = puddle->next;
        inspect_and_dissolve(puddle);
    }
}

void pools_give_back(const Slot *slots, size_t count) {
    Puddle *emptied = NULL;
    pools_put_back(slots, count, &emptied);
    pools_dissolve(emptied);
}

void loan_begin(SlotLoan *loan, Pool *pool, unsigned shard) {
    loan->pool = pool;
    loan->shard = shard;
    loan->unvisited = 0;
    loan->puddle = NULL;
    if (LOAD_RELAXED(pool->puddle_count) != 0) {
        lock_acquire(&shards[shard].lock);
        loan->unvisited = pool->partial_count[shard];
        lock_release(&shards[shard].lock);
    }
}

static void lend(Puddle *puddle, SlotLoan *loan) {
    loan->puddle = puddle;
    loan->count = puddle->free_count;
    memcpy(loan->free_map, puddle->free_map, free_map_size(puddle->slot_count));
    memset(puddle->free_map, 0, free_map_size(puddle->slot_count));
    puddle->free_count = 0;
    puddle->disuse = DISUSE_PURGED;
    leave_ring(puddle);
}

static void repay(SlotLoan *loan, Puddle **emptied) {
    Puddle *puddle = loan->puddle;
    for (size_t word = 0; word * 64 < puddle->slot_count; word++) {
        puddle->free_map[word] |= loan->free_map[word];
    }
    puddle->first_free_word = 0;
    count_returned(puddle, loan->count, emptied);
    loan->puddle = NULL;
}

bool loan_next(SlotLoan *loan, bool (*is_wanted)(Puddle *puddle)) {
    if (loan->puddle == NULL && loan->unvisited == 0) {
        return false;
    }
    Puddle **ring = &loan->pool->partial[loan->shard];
    Puddle *emptied = NULL;
    lock_acquire(&shards[loan->shard].lock);
    if (loan->puddle != NULL) {
        repay(loan, &emptied);
    }
    // Each puddle visited goes to the back, so a whole round leaves the order as it was.
    for (; loan->puddle == NULL && loan->unvisited != 0 && *ring != NULL; loan->unvisited--) {
        if (is_wanted(*ring)) {
            lend(*ring, loan);
        } else {
            *ring = (*ring)->next;
        }
    }
    lock_release(&shards[loan->shard].lock);
    pools_dissolve(emptied);
    return loan->puddle != NULL;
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
