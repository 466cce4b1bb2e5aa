#include "snapshot/capture_residence.h"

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

// Ranges that were listed while they changed may overlap, and then the lower one has the pages.
static void share_run(Range run, void *context) {
    Residence *residence = context;
    SnapshotProcess *process = &residence->capture->snapshot->process;
    while (residence->next < residence->past && residence->next->range.end <= run.start) {
        residence->next++;
    }
    for (const MappedRange *mapped = residence->next;
         mapped < residence->past && mapped->range.start < run.end; mapped++) {
        uintptr_t start = MAX(run.start, mapped->range.start);
        run.start = MAX(start, MIN(run.end, mapped->range.end));
        process->resident_in_mappings += run.start - start;
        if (!mapped->is_inherited) {
            add_resident(&process->mappings, run.start - start);
            add_resident(capture_mappings_of(residence->capture, mapped->counted_in),
                         run.start - start);
        }
    }
}

// Ranges that lie close together are asked about in one go.
void capture_residence(Capture *capture, const AddressSpace *space, const MappedRange *ranges,
                       size_t count) {
    const size_t near = 64 * KIB;
    uint64_t *known = &capture->snapshot->process.mappings_known;
    bool is_known = ranges != NULL && (*known & KNOWS_MAPPED) != 0;
    for (size_t first = 0, past = 0; is_known && first < count; first = past) {
        Range span = ranges[past++].range;
        for (; past < count && ranges[past].range.start <= span.end + near; past++) {
            span.end = MAX(span.end, ranges[past].range.end);
        }
        is_known = address_space_each_resident(
            space, span, share_run, &(Residence){capture, ranges + first, ranges + past});
    }
    *known = (*known & ~(uint64_t)KNOWS_MAPPED_RESIDENT) | (is_known ? KNOWS_MAPPED_RESIDENT : 0);
}
