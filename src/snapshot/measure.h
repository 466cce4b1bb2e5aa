// The figures that sites are ranked and weighed by, defined once for every format.
#pragma once

#include "snapshot/figures.h"
#include "snapshot/snapshot.h"

// "lost", "live", "peak", "calls", "temporary", "allocated", "mapped".
const char *measure_name(Measure measure);

// Ignores case.
bool measure_parse(const char *name, Measure *measure);

static inline bool measure_is_bytes(Measure measure) {
    return measure != MEASURE_CALLS && measure != MEASURE_TEMPORARY;
}

// The figure with its unit: "48.8 KiB", "3 calls", "1 temporary block".
Figure measure_figure(Measure measure, uint64_t figure);

// Why this snapshot's sites lack the measure, as a phrase, or NULL if they have it.
const char *measure_missing_reason(const Snapshot *snapshot, Measure measure);

// The whole process's figure, or UNMEASURED. It can exist when the sites' figures do not.
uint64_t measure_of_process(const Snapshot *snapshot, Measure measure);

// A site's blocks of one leak kind, less those that are hidden.
static inline Amount site_leaks(const SnapshotSite *site, LeakKind kind) {
    return site->is_hidden && kind != LEAK_REACHABLE ? (Amount){0} : site->leaks[kind];
}

static inline void amount_add(Amount *total, Amount more) {
    total->bytes += more.bytes;
    total->blocks += more.blocks;
}

// Stops at zero.
static inline void amount_subtract(Amount *total, Amount less) {
    total->bytes -= less.bytes < total->bytes ? less.bytes : total->bytes;
    total->blocks -= less.blocks < total->blocks ? less.blocks : total->blocks;
}

// The measure with what goes with it: blocks with bytes, and bytes with calls. The peak has no
// blocks and temporaries no bytes. Meaningful unless measure_missing_reason gives a reason.
static inline Amount measure_amount(const SnapshotSite *site, Measure measure) {
    Amount lost = site_leaks(site, LEAK_LOST);
    switch (measure) {
    case MEASURE_LOST:
        amount_add(&lost, site_leaks(site, LEAK_INDIRECT));
        return lost;
    case MEASURE_LIVE:
        return site->live;
    case MEASURE_MAPPED:
        return site->mappings.mapped;
    case MEASURE_PEAK:
        return (Amount){.bytes = site->at_peak};
    case MEASURE_TEMPORARY:
        return (Amount){.blocks = site->temporary};
    default:
        return (Amount){site->allocated, site->allocations};
    }
}

static inline uint64_t measure_of_site(const SnapshotSite *site, Measure measure) {
    Amount amount = measure_amount(site, measure);
    return measure_is_bytes(measure) ? amount.bytes : amount.blocks;
}

// What the site has now, in blocks or in mappings.
static inline Amount site_holding(const SnapshotSite *site) {
    return site->mappings.mapped.blocks != 0 ? site->mappings.mapped : site->live;
}

static inline const char *site_verb(const SnapshotSite *site) {
    return site->mappings.mapped.blocks != 0 ? "mapped" : "allocated";
}

static inline bool has_mappings(const Snapshot *snapshot) {
    return snapshot->process.mappings.mapped.blocks != 0;
}

// False of a site that is only a stack, as an error's is.
static inline bool site_has_figures(const SnapshotSite *site) {
    return site->allocations != 0 || site_holding(site).blocks != 0;
}

// The figures of a process or one of its sites, with UNMEASURED for those that are not known.
SnapshotMappings mappings_as_known(const Snapshot *snapshot, const SnapshotMappings *mappings);

void mappings_add(SnapshotMappings *total, const SnapshotMappings *more);

// `part` as a percentage of `whole`, rounded down and at most 100.
unsigned percent_of(uint64_t part, uint64_t whole);

// Adds all but the bytes at the peak and the leaks, whose sums depend on where the two come from.
void site_add_counters(SnapshotSite *site, const SnapshotSite *from);
