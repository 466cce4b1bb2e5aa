// The blocks that have been reached and are yet to be read, first in, first out. Going breadth
// first finds the shortest chain to each block, and lets the next few be fetched ahead.
#pragma once

#include "base/compiler.h"
#include "heap/puddle.h"
#include "os/arena.h"

#define QUEUE_CHUNK_LENGTH 2047

typedef struct {
    Puddle *puddle;
    uint32_t index;
    uint32_t holder; // the link through which it was reached
} Reached;

typedef struct QueueChunk {
    Reached items[QUEUE_CHUNK_LENGTH];
    struct QueueChunk *next;
} QueueChunk;

typedef struct {
    Reached *head;
    Reached *tail;
    QueueChunk *first;
    QueueChunk *last;
    QueueChunk *spare;
    Arena *arena; // NULL once it has refused
} Queue;

bool queue_init(Queue *queue, Arena *arena);
bool queue_add_chunk(Queue *queue);
void queue_drop_chunk(Queue *queue);

// Lets the system have the memory of the chunks that are not in use. They can still be used again.
void queue_shrink(Queue *queue);

// False if there is no room.
FAST_PATH bool queue_push(Queue *queue, Reached reached) {
    if (UNLIKELY(queue->tail == queue->last->items + QUEUE_CHUNK_LENGTH) &&
        !queue_add_chunk(queue)) {
        return false;
    }
    *queue->tail++ = reached;
    return true;
}

FAST_PATH bool queue_pop(Queue *queue, Reached *reached) {
    if (queue->head == queue->tail) {
        return false;
    }
    if (UNLIKELY(queue->head == queue->first->items + QUEUE_CHUNK_LENGTH)) {
        queue_drop_chunk(queue);
    }
    *reached = *queue->head++;
    if (queue->head == queue->tail) {
        queue->head = queue->tail = queue->first->items;
    }
    return true;
}

// The item `distance` places behind the head, if it is in the same chunk; or NULL.
FAST_PATH const Reached *queue_peek(const Queue *queue, ptrdiff_t distance) {
    const Reached *end =
        queue->first == queue->last ? queue->tail : queue->first->items + QUEUE_CHUNK_LENGTH;
    return end - queue->head > distance ? queue->head + distance : NULL;
}
