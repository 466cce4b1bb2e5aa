#include "heap/validate.h"

#include "heap/hash.h"
#include "heap/purge.h"

static bool is_in_ring(const Puddle *puddle) {
    const Puddle *first = puddle->pool->partial[puddle->shard];
    for (const Puddle *member = first; member != NULL;
         member = member->next != first ? member->next : NULL) {
        if (member == puddle) {
            return puddle->next->previous == puddle;
        }
    }
    return false;
}

static const char *validate_slots(const Puddle *puddle) {
    size_t free_count = 0;
    for (size_t index = 0; index < puddle->slot_count; index++) {
        size_t found;
        if (!puddle_slot_starting_at(puddle, puddle_block(puddle, index), &found) ||
            found != index) {
            return "a slot's address does not lead back to it";
        }
        if (puddle_slot_is_in_pool(puddle, index)) {
            free_count++;
            if (index / 64 < puddle->first_free_word) {
                return "a free slot lies before the first free word";
            }
        } else if (index >= puddle->carved) {
            return "a slot is out without having been carved";
        } else if (puddle_slot_is_purged(puddle, index)) {
            return "a slot is out while one of its pages is purged";
        }
    }
    if (free_count != puddle->free_count || free_count == puddle->slot_count) {
        return "a puddle's free count is wrong, or it is empty and was kept";
    }
    return is_in_ring(puddle) == (free_count != 0) ? NULL : "a puddle is in the wrong list";
}

const char *heap_validate(void) {
    size_t cursor = 0;
    for (const Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        const Extent *extent = &puddle->extent;
        // This also shows that no two puddles overlap.
        for (size_t offset = 0; offset < extent->size; offset += GRANULE) {
            if (hash_find((uintptr_t)extent->base + offset, NULL) != puddle) {
                return "a granule is not filed under its puddle";
            }
        }
        size_t length = puddle->pool != NULL ? puddle->span : puddle->large.room;
        if (puddle->slots < extent->base || puddle->slots + length > extent->base + extent->size) {
            return "slots lie outside their extent";
        }
        const char *problem = puddle->pool != NULL ? validate_slots(puddle) : NULL;
        if (problem != NULL) {
            return problem;
        }
    }
    return NULL;
}

const char *cache_validate(const Cache *cache) {
    for (unsigned bin = 0; bin < BIN_COUNT; bin++) {
        for (const Slot *slot = cache->bins[bin].bottom; slot < cache->bins[bin].top; slot++) {
            const Puddle *puddle = hash_find((uintptr_t)slot->block, NULL);
            size_t index;
            if (puddle == NULL || !puddle_slot_starting_at(puddle, slot->block, &index) ||
                puddle->pool->bin != bin || puddle_slot_is_in_pool(puddle, index) ||
                slot->record !=
                    (char *)puddle->records + index * pools_slot_format()->record_size) {
                return "a cached slot does not belong in its bin";
            }
        }
    }
    return NULL;
}
