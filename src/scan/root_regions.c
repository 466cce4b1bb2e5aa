#include "scan/root_regions.h"

#include "base/compiler.h"

// A place is claimed through its start, and counts once it has an end.
static Range regions[ROOT_REGION_LIMIT];
static bool were_used;

static bool exchange(uintptr_t *word, uintptr_t expected, uintptr_t value) {
    return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

void root_regions_add(Range region) {
    STORE_RELAXED(were_used, true);
    for (Range *place = regions; place < regions + ROOT_REGION_LIMIT; place++) {
        if (exchange(&place->start, 0, region.start)) {
            STORE_RELEASE(place->end, region.end);
            return;
        }
    }
}

void root_regions_remove(Range region) {
    for (Range *place = regions; place < regions + ROOT_REGION_LIMIT; place++) {
        if (LOAD_RELAXED(place->start) == region.start && exchange(&place->end, region.end, 0)) {
            STORE_RELEASE(place->start, 0);
            return;
        }
    }
}

void root_regions_each(void (*visit)(Range region, void *context), void *context) {
    for (const Range *place = regions; were_used && place < regions + ROOT_REGION_LIMIT; place++) {
        if (place->start < place->end) {
            visit(*place, context);
        }
    }
}
