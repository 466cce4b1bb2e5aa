#include "snapshot/measure.h"

#include "base/numbers.h"
#include "options/span.h"

const char *measure_name(Measure measure) {
    static const char names[MEASURE_KINDS][sizeof "temporary"] = {MEASURE_NAMES};
    return names[measure];
}

bool measure_parse(const char *name, Measure *measure) {
    for (Measure candidate = 0; candidate < MEASURE_KINDS; candidate++) {
        if (span_is(span_of(name), measure_name(candidate))) {
            *measure = candidate;
            return true;
        }
    }
    return false;
}

Figure measure_figure(Measure measure, uint64_t figure) {
    return measure_is_bytes(measure)
               ? figure_bytes(figure)
               : figure_counted(figure, measure == MEASURE_CALLS ? "call" : "temporary block");
}

const char *measure_missing_reason(const Snapshot *snapshot, Measure measure) {
    bool is_unmeasured = measure_of_process(snapshot, measure) == UNMEASURED;
    if (is_unmeasured && snapshot->process.unmeasured_reason != 0) {
        return "the process was not measured";
    }
    if (snapshot->process.mode == MODE_FAST) {
        return "mode=fast records no sites";
    }
    if (is_unmeasured) {
        return measure == MEASURE_LOST ? "there was no leak scan" : "it was not measured";
    }
    return NULL;
}

uint64_t measure_of_process(const Snapshot *snapshot, Measure measure) {
    const SnapshotProcess *process = &snapshot->process;
    if (measure == MEASURE_MAPPED) { // a program with its own malloc has this one too
        return mappings_as_known(snapshot, &process->mappings).mapped.bytes;
    }
    uint64_t lost = process->leaks[LEAK_LOST].bytes + process->leaks[LEAK_INDIRECT].bytes;
    const uint64_t figures[MEASURE_KINDS] = {
        [MEASURE_LOST] = process->scan != SCAN_NONE ? lost : UNMEASURED,
        [MEASURE_LIVE] = process->live.bytes,
        [MEASURE_PEAK] = process->peak,
        [MEASURE_CALLS] = process->allocations,
        [MEASURE_TEMPORARY] = process->temporary,
        [MEASURE_ALLOCATED] = process->allocated,
    };
    return process->unmeasured_reason == 0 ? figures[measure] : UNMEASURED;
}

SnapshotMappings mappings_as_known(const Snapshot *snapshot, const SnapshotMappings *mappings) {
    const Amount unknown = {UNMEASURED, UNMEASURED};
    uint64_t known = snapshot->process.mappings_known;
    return (SnapshotMappings){
        .mapped = (known & KNOWS_MAPPED) != 0 ? mappings->mapped : unknown,
        .resident = (known & KNOWS_MAPPED_RESIDENT) != 0 ? mappings->resident : UNMEASURED,
        .unreferenced = (known & KNOWS_UNREFERENCED) != 0 ? mappings->unreferenced : unknown,
        .remaps = mappings->remaps};
}

void mappings_add(SnapshotMappings *total, const SnapshotMappings *more) {
    amount_add(&total->mapped, more->mapped);
    total->resident += more->resident;
    amount_add(&total->unreferenced, more->unreferenced);
    total->remaps += more->remaps;
}

// The mean of two means, each weighed by the blocks that were freed.
static uint64_t joint_lifetime(const SnapshotSite *one, const SnapshotSite *other) {
    if (one->mean_lifetime == UNMEASURED || other->mean_lifetime == UNMEASURED) {
        return MIN(one->mean_lifetime, other->mean_lifetime);
    }
    unsigned __int128 freed = MAX(one->allocations - one->live.blocks, 1);
    unsigned __int128 other_freed = MAX(other->allocations - other->live.blocks, 1);
    return (uint64_t)((freed * one->mean_lifetime + other_freed * other->mean_lifetime) /
                      (freed + other_freed));
}

void site_add_counters(SnapshotSite *site, const SnapshotSite *from) {
    if (from->allocations != 0) {
        site->smallest = site->allocations ? MIN(site->smallest, from->smallest) : from->smallest;
        site->largest = MAX(site->largest, from->largest);
    }
    site->mean_lifetime = joint_lifetime(site, from);
    site->rising_time = MAX(site->rising_time, from->rising_time);
    site->rose_at = MAX(site->rose_at, from->rose_at);
    site->gained += from->gained;
    site->basis = MAX(site->basis, from->basis);
    site->allocations += from->allocations;
    site->allocated += from->allocated;
    amount_add(&site->live, from->live);
    site->temporary += from->temporary;
    site->remote_frees += from->remote_frees;
    site->grows += from->grows;
    site->grown_blocks += from->grown_blocks;
    site->moves += from->moves;
    site->copied += from->copied;
    mappings_add(&site->mappings, &from->mappings);
}

unsigned percent_of(uint64_t part, uint64_t whole) {
    if (part >= whole) {
        return part != 0 ? 100 : 0;
    }
    return (unsigned)(part <= UINT64_MAX / 100 ? part * 100 / whole : part / (whole / 100 + 1));
}
