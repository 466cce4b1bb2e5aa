#include "scan/mapped_residence.h"

#include "core/mapped_ranges.h"
#include "snapshot/capture_mapped.h"

typedef struct {
    Capture *capture;
    const MappedRange *next; // the first that may end above the coming runs
    const MappedRange *past;
} Residence;

// A site's figures were copied a moment earlier, so they may be smaller than its ranges.
static void add_resident(SnapshotMappings *mappings, uint64_t bytes) {
    if (mappings != NULL) {
        mappings->resident = MIN(mappings->resident + bytes, mappings->mapped.bytes);
    }
}

static void share_run(Range run, void *context) {
    Residence *residence = context;
    SnapshotProcess *process = &residence->capture->snapshot->process;
    while (residence->next < residence->past && residence->next->range.end <= run.start) {
        residence->next++;
    }
    for (const MappedRange *mapped = residence->next;
         mapped < residence->past && mapped->range.start < run.end; mapped++) {
        uint64_t bytes = MIN(run.end, mapped->range.end) - MAX(run.start, mapped->range.start);
        process->resident_in_mappings += bytes;
        if (!mapped->is_inherited) {
            add_resident(&process->mappings, bytes);
            add_resident(capture_mappings_of(residence->capture, mapped->counted_in), bytes);
        }
    }
}

// Ranges that lie close together are asked about in one go.
static bool measure(Capture *capture, const AddressSpace *space) {
    const size_t near = 64 * KIB;
    size_t count;
    const MappedRange *list = mapped_ranges_list(capture->snapshot->arena, &count);
    bool is_known = list != NULL;
    for (size_t first = 0, past = 0; is_known && first < count; first = past) {
        Range span = list[first].range;
        for (; past < count && list[past].range.start <= span.end + near; past++) {
            span.end = list[past].range.end;
        }
        is_known = address_space_each_resident(space, span, share_run,
                                               &(Residence){capture, list + first, list + past});
    }
    return is_known;
}

void mapped_residence_add(Capture *capture, const AddressSpace *space) {
    SnapshotProcess *process = &capture->snapshot->process;
    bool is_known = (process->mappings_known & KNOWS_MAPPED) != 0;
    if (is_known && mapped_ranges_exist() && space != NULL) {
        is_known = measure(capture, space);
    } else if (is_known && mapped_ranges_exist()) {
        AddressSpace own;
        address_space_open(&own, capture->snapshot->arena);
        is_known = measure(capture, &own);
        address_space_close(&own);
    }
    process->mappings_known &= ~(uint64_t)KNOWS_MAPPED_RESIDENT;
    process->mappings_known |= is_known ? KNOWS_MAPPED_RESIDENT : 0;
}
