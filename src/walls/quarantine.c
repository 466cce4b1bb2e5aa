#include "walls/quarantine.h"

#include "base/numbers.h"

// Slots up to this stride get a share of the budget that keeps them in the processor's cache.
#define MEDIUM_STRIDE (32 * KIB)
#define MEDIUM_SHARE 4

// Batches are never released, so a reader without the lock can always follow `newer`.
struct QuarantineBatch {
    QuarantineBatch *newer;
    Quarantined slots[QUARANTINE_BATCH];
};

// A ring that is made on first need.
typedef struct {
    Quarantined *slots;
    size_t length;
    size_t oldest;
    size_t count;
    size_t bytes;
} ByteQueue;

struct QuarantineLane {
    alignas(64) Lock lock;
    QuarantineBatch *oldest;
    QuarantineBatch *newest;
    size_t batch_count;
    ByteQueue medium;
    ByteQueue big;
};

static QuarantineLane lanes[QUARANTINE_LANES];
static size_t lane_budget;
static size_t batch_length;
static size_t batches_per_lane;

void quarantine_start(size_t budget) {
    size_t small_count = MAX(budget / KIB, 1);
    lane_budget = budget;
    batch_length = MIN(small_count, QUARANTINE_BATCH);
    batches_per_lane = (small_count - 1) / batch_length; // the thread's own makes up the rest
}

static void begin_batch(Quarantine *quarantine, QuarantineBatch *batch) {
    quarantine->batch = batch;
    quarantine->next = batch->slots;
    quarantine->past = batch->slots + batch_length;
}

bool quarantine_join(Quarantine *quarantine, unsigned thread_number) {
    QuarantineBatch *batch = own_allocate(sizeof *batch);
    if (batch != NULL) {
        quarantine->lane = &lanes[thread_number % QUARANTINE_LANES];
        begin_batch(quarantine, batch);
    }
    return batch != NULL;
}

// Puts `full` at the back of the lane. Returns `empty` if there is one, or else the lane's oldest.
static QuarantineBatch *rotate(QuarantineLane *lane, QuarantineBatch *full,
                               QuarantineBatch *empty) {
    full->newer = NULL;
    *(lane->oldest != NULL ? &lane->newest->newer : &lane->oldest) = full;
    lane->newest = full;
    if (empty != NULL) {
        lane->batch_count++;
        return empty;
    }
    QuarantineBatch *oldest = lane->oldest;
    lane->oldest = oldest->newer;
    return oldest;
}

void quarantine_exchange(Quarantine *quarantine) {
    QuarantineLane *lane = quarantine->lane;
    lock_acquire(&lane->lock);
    QuarantineBatch *empty =
        lane->batch_count < batches_per_lane ? own_allocate(sizeof *empty) : NULL;
    begin_batch(quarantine, rotate(lane, quarantine->batch, empty));
    lock_release(&lane->lock);
}

// The queue is not empty.
static Quarantined take_oldest(ByteQueue *queue) {
    Quarantined oldest = queue->slots[queue->oldest];
    queue->oldest = queue->oldest + 1 != queue->length ? queue->oldest + 1 : 0;
    queue->count--;
    queue->bytes -= oldest.stride;
    return oldest;
}

// Call with the lane's lock held, which this releases.
static void trim_and_unlock(QuarantineLane *lane, ByteQueue *queue, size_t budget,
                            QuarantineExit *leave, void *context) {
    while (queue->bytes > budget) {
        Quarantined oldest = take_oldest(queue);
        bool is_last = queue->bytes <= budget;
        lock_release(&lane->lock);
        leave(oldest, context);
        if (is_last) {
            return;
        }
        lock_acquire(&lane->lock);
    }
    lock_release(&lane->lock);
}

void quarantine_hold_by_bytes(Quarantine *quarantine, Quarantined newest, QuarantineExit *leave,
                              void *context) {
    QuarantineLane *lane = quarantine->lane;
    bool is_medium = newest.stride <= MEDIUM_STRIDE;
    ByteQueue *queue = is_medium ? &lane->medium : &lane->big;
    size_t budget = is_medium ? lane_budget / MEDIUM_SHARE : lane_budget;
    lock_acquire(&lane->lock);
    if (queue->slots == NULL) {
        // A queue over its budget loses a slot for each that it gains, so one more place is enough.
        queue->length = budget / (is_medium ? QUARANTINE_SMALL_STRIDE : MEDIUM_STRIDE) + 1;
        queue->slots = own_allocate(queue->length * sizeof newest);
    }
    if (queue->slots == NULL) {
        lock_release(&lane->lock);
        leave(newest, context);
        return;
    }
    size_t place = queue->oldest + queue->count++;
    queue->slots[place < queue->length ? place : place - queue->length] = newest;
    queue->bytes += newest.stride;
    trim_and_unlock(lane, queue, budget, leave, context);
}

void quarantine_drain(Quarantine *quarantine, QuarantineExit *leave, void *context) {
    for (Quarantined *place = quarantine->batch->slots; place != quarantine->past; place++) {
        Quarantined held = *place;
        if (held.block != NULL) {
            *place = (Quarantined){};
            leave(held, context);
        }
    }
}

void quarantine_drain_lanes(Quarantine *quarantine, QuarantineExit *leave, void *context) {
    quarantine_drain(quarantine, leave, context);
    for (QuarantineLane *lane = lanes; lane < lanes + QUARANTINE_LANES; lane++) {
        lock_acquire(&lane->lock);
        for (size_t left = lane->batch_count; left != 0; left--) {
            begin_batch(quarantine, rotate(lane, quarantine->batch, NULL));
            lock_release(&lane->lock);
            quarantine_drain(quarantine, leave, context);
            lock_acquire(&lane->lock);
        }
        trim_and_unlock(lane, &lane->medium, 0, leave, context);
        lock_acquire(&lane->lock);
        trim_and_unlock(lane, &lane->big, 0, leave, context);
    }
}

static size_t bytes_in(const QuarantineBatch *batch) {
    size_t bytes = 0;
    for (size_t i = 0; batch != NULL && i < batch_length; i++) {
        bytes += batch->slots[i].stride;
    }
    return bytes;
}

size_t quarantine_bytes(const Quarantine *quarantine) {
    return bytes_in(quarantine->batch);
}

size_t quarantine_lane_bytes(void) {
    size_t bytes = 0;
    for (const QuarantineLane *lane = lanes; lane < lanes + QUARANTINE_LANES; lane++) {
        bytes += lane->medium.bytes + lane->big.bytes;
        const QuarantineBatch *batch = lane->oldest;
        for (size_t left = lane->batch_count; left != 0 && batch != NULL; left--) {
            bytes += bytes_in(batch);
            batch = batch->newer;
        }
    }
    return bytes;
}

void quarantine_each_lock(LockAction *action) {
    for (QuarantineLane *lane = lanes; lane < lanes + QUARANTINE_LANES; lane++) {
        action(&lane->lock);
    }
}
