#include "scan/queue.h"

bool queue_init(Queue *queue, Arena *arena) {
    QueueChunk *chunk = arena_take(arena, 1, sizeof *chunk);
    if (chunk != NULL) {
        *queue = (Queue){chunk->items, chunk->items, chunk, chunk, NULL, arena};
    }
    return chunk != NULL;
}

bool queue_add_chunk(Queue *queue) {
    QueueChunk *chunk = queue->spare;
    if (chunk != NULL) {
        queue->spare = chunk->next;
    } else if (queue->arena == NULL ||
               (chunk = arena_take(queue->arena, 1, sizeof *chunk)) == NULL) {
        queue->arena = NULL;
        return false;
    }
    queue->last = queue->last->next = chunk;
    queue->tail = chunk->items;
    return true;
}

void queue_drop_chunk(Queue *queue) {
    QueueChunk *chunk = queue->first;
    queue->first = chunk->next;
    queue->head = queue->first->items;
    chunk->next = queue->spare;
    queue->spare = chunk;
}

void queue_shrink(Queue *queue) {
    for (QueueChunk *chunk = queue->spare; chunk != NULL; chunk = chunk->next) {
        pages_discard(chunk->items, QUEUE_CHUNK_LENGTH, sizeof *chunk->items);
    }
}
