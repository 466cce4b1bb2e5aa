#include "snapshot/capture_trends.h"

#include "base/sort.h"
#include "snapshot/gains.h"
#include "snapshot/measure.h"

static void copy_timeline(Capture *capture) {
    const LedgerHeader *header = capture->view->header;
    size_t count = MIN(header->point_count, LEDGER_POINT_LIMIT);
    SnapshotPoint *points = snapshot_add_timeline(capture->snapshot, count);
    for (size_t i = 0; points != NULL && i < count; i++) {
        points[i] = header->points[i];
        for (size_t place = 0; place < POINT_SITES; place++) {
            points[i].sites[place] = capture_site(capture, points[i].sites[place]);
        }
    }
}

// The heap has been as it is now since it last stirred, which may be long ago.
static void add_last_point(Snapshot *snapshot, uint64_t stirred_at) {
    Ranked largest[POINT_SITES];
    size_t count = 0;
    for (size_t site = 1; site < snapshot->sites.count; site++) {
        uint64_t bytes = snapshot->sites.rows[site].live.bytes;
        count =
            bytes != 0 ? keep_largest(largest, count, POINT_SITES, (Ranked){bytes, site}) : count;
    }
    size_t points = snapshot->timeline.count;
    uint64_t time = MAX(stirred_at, points != 0 ? snapshot->timeline.rows[points - 1].time : 0);
    SnapshotPoint *point = snapshot_add_timeline(snapshot, 1);
    if (point == NULL) {
        return;
    }
    *point =
        (SnapshotPoint){.time = time, .live = snapshot->process.live.bytes, .resident = UNMEASURED};
    for (size_t i = 0; i < count; i++) {
        point->site_bytes[i] = largest[i].key;
        point->sites[i] = (uint32_t)largest[i].value;
    }
}

static void judge_rise(SnapshotSite *site, uint64_t held, Rise rise, uint64_t stirred_at) {
    uint8_t last_stretch = rise_stretch_at(stirred_at);
    rise_follow(&rise, held, last_stretch);
    uint64_t base = rise_unpack(rise.base, RISE_SIZE_BITS);
    uint64_t rose_at = rise.latest >= last_stretch ? stirred_at : rise_stretch_start(rise.latest);
    if (rose_at >= stirred_at - stirred_at / 4 && held > base) {
        site->rose_at = rose_at;
        site->rising_time =
            rise.first < rise.latest ? rose_at - MIN(rise_stretch_start(rise.first), rose_at) : 0;
        site->gained = held - base;
    }
}

void capture_rise(SnapshotSite *site, Rise rise, uint64_t stirred_at) {
    judge_rise(site, site_holding(site).bytes, rise, stirred_at);
}

static LedgerTrend trend_of(const Capture *capture, size_t site) {
    const LedgerSite *row = ledger_row_in(capture->view, TABLE_SITES, site);
    uint32_t trend = LOAD_ACQUIRE(row->trend);
    return capture_has_row(capture, TABLE_TRENDS, trend)
               ? *(const LedgerTrend *)ledger_row_in(capture->view, TABLE_TRENDS, trend)
               : (LedgerTrend){0};
}

void capture_trends(Capture *capture) {
    const LedgerHeader *header = capture->view->header;
    uint64_t stirred_at = LOAD_RELAXED(header->stirred_at);
    copy_timeline(capture);
    if (stirred_at != 0) {
        add_last_point(capture->snapshot, stirred_at);
    }
    for (size_t index = header->stackless_site;
         header->point_count != 0 && capture_has_row(capture, TABLE_SITES, index); index++) {
        SnapshotSite *site = &capture->snapshot->sites.rows[capture->site_rows[index]];
        uint64_t held = gain_holding(capture->snapshot, site).bytes;
        // A site of mappings has no trend, and has been given its rise already.
        if (held == 0 || site->mappings.mapped.blocks != 0) {
            continue;
        }
        LedgerTrend trend = trend_of(capture, index);
        if (header->version == 1) {
            site->rising_time = trend.rising_milliseconds * MILLISECOND;
        } else {
            judge_rise(site, held, trend.rise, stirred_at);
        }
    }
}
