#include "snapshot/capture_mapped.h"

#include "snapshot/capture_trends.h"
#include "snapshot/measure.h"

// The heap's stackless site will not do, since a site has either blocks or mappings.
static uint32_t add_stackless_site(Snapshot *snapshot, Amount mapped) {
    SnapshotSite *site = snapshot_add_sites(snapshot, 1);
    if (site == NULL) {
        return 0;
    }
    *site = (SnapshotSite){.id = hash_text(0, "mapped without a stack"),
                           .call = CALL_MMAP,
                           .is_cut = true,
                           .mean_lifetime = UNMEASURED};
    snapshot_note(snapshot,
                  "the stack of %s is not known, because Puddle's tables were full, or held by "
                  "code that a signal had interrupted",
                  figure_counted(mapped.blocks, "mapping").text);
    return (uint32_t)(site - snapshot->sites.rows);
}

static void add_row(Capture *capture, const LedgerMapped *row) {
    Snapshot *snapshot = capture->snapshot;
    const LedgerHeader *header = capture->view->header;
    Amount mapped = {LOAD_RELAXED(row->bytes), LOAD_RELAXED(row->ranges)};
    if (mapped.blocks == 0) {
        return;
    }
    amount_add(&snapshot->process.mappings.mapped, mapped);
    if (header->mode == MODE_FAST) {
        return;
    }
    uint32_t index = row != &header->stackless_mapped
                         ? capture_site(capture, row->site)
                         : (capture->stackless_mapped = add_stackless_site(snapshot, mapped));
    if (index != 0) {
        SnapshotSite *site = &snapshot->sites.rows[index];
        site->mappings = (SnapshotMappings){.mapped = mapped, .remaps = row->remaps};
        capture_rise(site, row->rise, LOAD_RELAXED(header->stirred_at));
    }
}

// NULL if the row is not there, or is a forking parent's.
static const LedgerMapped *own_row(const Capture *capture, size_t number) {
    const LedgerMapped *row = capture_has_row(capture, TABLE_MAPPED, number)
                                  ? ledger_row_in(capture->view, TABLE_MAPPED, number)
                                  : NULL;
    return row != NULL && row->site > capture->view->header->stackless_site ? row : NULL;
}

void capture_mapped(Capture *capture) {
    if (!LOAD_RELAXED(capture->view->header->knows_mapped)) {
        return;
    }
    add_row(capture, &capture->view->header->stackless_mapped);
    for (size_t number = 1; number < capture->counts[TABLE_MAPPED]; number++) {
        const LedgerMapped *row = own_row(capture, number);
        if (row != NULL) {
            add_row(capture, row);
        }
    }
    SnapshotProcess *process = &capture->snapshot->process;
    bool has_none = process->mappings.mapped.blocks == 0;
    process->mappings_known =
        KNOWS_MAPPED | (has_none ? KNOWS_MAPPED_RESIDENT | KNOWS_UNREFERENCED : 0);
}

SnapshotMappings *capture_mappings_of(Capture *capture, uint32_t number) {
    const LedgerMapped *row = own_row(capture, number);
    uint32_t index = number == 0 ? capture->stackless_mapped
                     : row != NULL && capture_has_row(capture, TABLE_SITES, row->site)
                         ? capture->site_rows[row->site]
                         : 0;
    return index != 0 ? &capture->snapshot->sites.rows[index].mappings : NULL;
}
