// The timeline as a massif.out file, with whole trees at the peak and at the end.
#include <inttypes.h>

#include "base/numbers.h"
#include "cli/formats/formats.h"
#include "cli/formats/growth.h"
#include "cli/formats/labels.h"
#include "cli/formats/massif_tree.h"
#include "text/text.h"

#define DETAIL_EVERY 10 // points, as massif does

typedef struct {
    Output output;
    const FormatInput *input;
    const Snapshot *process; // whose heap is shown
    uint32_t *named_sites;   // for each of its sites, the same one in `input->snapshot`
    Ranked *shares;
    size_t share_count;
    size_t moment_count;
    uint64_t time;
} Massif;

// The format describes one heap, so of several processes it shows the one that grew largest.
static const Snapshot *largest_process(const FormatInput *input) {
    const Snapshot *largest = NULL;
    for (size_t i = 0; input->process_count > 1 && i < input->process_count; i++) {
        const Snapshot *process = input->processes[i];
        if (measure_missing_reason(process, MEASURE_PEAK) == NULL &&
            (largest == NULL || process->process.peak > largest->process.peak)) {
            largest = process;
        }
    }
    return largest != NULL ? largest : input->snapshot;
}

static bool match_sites(Massif *massif) {
    Arena *arena = &massif->output.arena;
    size_t count = massif->process->sites.count;
    massif->named_sites = arena_take(arena, count, sizeof(uint32_t));
    massif->shares = arena_take(arena, count + POINT_SITES, sizeof(Ranked));
    Growth pairs;
    if (massif->named_sites == NULL || massif->shares == NULL ||
        !growth_match(&pairs, arena, massif->process, massif->input->snapshot)) {
        return false;
    }
    for (size_t i = 0; i < pairs.count; i++) {
        if (pairs.sites[i].before != 0) {
            massif->named_sites[pairs.sites[i].before] = pairs.sites[i].after;
        }
    }
    return true;
}

static void write_header(Massif *massif) {
    const Snapshot *process = massif->process;
    Buffer *text = output_scratch(&massif->output);
    buffer_format(text, "desc: Puddle, pid %" PRIu32, process->process.pid);
    if (process != massif->input->snapshot) {
        buffer_format(text, ", the largest of %zu processes", massif->input->process_count);
    }
    buffer_append_text(text, ": ");
    text_verdict(text, process);
    buffer_append_text(text, "\ndesc: Extra heap and stacks are not measured.\ncmd: ");
    label_text(text, snapshot_text(process, process->process.command), MASSIF_RESERVED);
    buffer_append_text(text, "\ntime_unit: ms\n");
    output_write_scratch(&massif->output);
}

static void add_share(Massif *massif, size_t site, uint64_t bytes) {
    if (bytes != 0) {
        massif->shares[massif->share_count++] = (Ranked){bytes, massif->named_sites[site]};
    }
}

// Uses up the shares that were added. `tree` is NULL for a moment without one.
static void write_moment(Massif *massif, uint64_t time, uint64_t live, const char *tree) {
    // Threads' counters lag, so the sites can add up to more than the total. Readers refuse that.
    uint64_t shared = 0;
    for (size_t i = 0; i < massif->share_count; i++) {
        shared += massif->shares[i].key;
    }
    live = MAX(live, shared);
    massif->time = MAX(massif->time, time);
    buffer_format(output_scratch(&massif->output),
                  "#-----------\nsnapshot=%zu\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
                  "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
                  massif->moment_count++, massif->time / MILLISECOND, live,
                  tree != NULL ? tree : "empty");
    output_write_scratch(&massif->output);
    if (tree != NULL) {
        massif_write_tree(&massif->output, massif->input, massif->shares, massif->share_count,
                          live);
    }
    massif->share_count = 0;
}

static void write_point(Massif *massif, const SnapshotPoint *point) {
    bool is_detailed = massif->moment_count % DETAIL_EVERY == DETAIL_EVERY - 1;
    for (size_t i = 0; is_detailed && i < POINT_SITES && point->sites[i] != 0; i++) {
        add_share(massif, point->sites[i], point->site_bytes[i]);
    }
    write_moment(massif, point->time, point->live, is_detailed ? "detailed" : NULL);
}

static void write_all_sites(Massif *massif, uint64_t time, Measure measure, const char *tree) {
    const Snapshot *process = massif->process;
    for (size_t site = 1; site < process->sites.count; site++) {
        add_share(massif, site, measure_of_site(&process->sites.rows[site], measure));
    }
    write_moment(massif, time, measure_of_process(process, measure), tree);
}

static void write_timeline(Massif *massif) {
    const Snapshot *process = massif->process;
    const SnapshotPoint *points = process->timeline.rows;
    uint64_t peak_time = process->process.peak_time;
    size_t next = 0;
    write_moment(massif, 0, 0, NULL);
    for (; next < process->timeline.count && points[next].time <= peak_time; next++) {
        write_point(massif, &points[next]);
    }
    if (measure_missing_reason(process, MEASURE_PEAK) == NULL) {
        write_all_sites(massif, peak_time, MEASURE_PEAK, "peak");
    }
    for (; next < process->timeline.count; next++) {
        write_point(massif, &points[next]);
    }
    write_all_sites(massif, process->process.duration, MEASURE_LIVE, "detailed");
}

bool format_massif(FILE *out, const FormatInput *input) {
    Massif massif = {.input = input, .process = largest_process(input)};
    output_start(&massif.output, out);
    if (match_sites(&massif)) {
        write_header(&massif);
        write_timeline(&massif);
    }
    return output_finish(&massif.output);
}
