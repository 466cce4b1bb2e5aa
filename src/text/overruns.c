#include "text/overruns.h"

#include <inttypes.h>
#include <limits.h>

#include "base/numbers.h"
#include "snapshot/budget.h"

#define USUAL_SPENDERS 5

void text_overruns_phrase(Buffer *out, const Snapshot *snapshot) {
    const char *lead = ", over budget for ";
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        if (budget_worst_overrun(snapshot, measure, &(size_t){}) != NULL) {
            buffer_format(out, "%s%s", lead, measure_name(measure));
            lead = " and ";
        }
    }
}

// The row that spent most is shown with its heaviest stack.
static void put_spenders(Page *page, const Headlines *headlines, Measure measure) {
    const Snapshot *snapshot = page->snapshot;
    Ranking ranking = ranking_open(page->out->arena, headlines->count, false);
    for (uint32_t site = 1; site < snapshot->sites.count; site++) {
        uint64_t spent = measure_of_site(&snapshot->sites.rows[site], measure);
        ranking_add(&ranking, headlines->numbers[site], site, (Amount){spent, spent != 0});
    }
    ranking_close(&ranking, page->out->arena, page_limit(page, USUAL_SPENDERS));
    for (size_t rank = 0; rank < ranking.order.count; rank++) {
        const RankingRow *row = ranking_at(&ranking, rank);
        PAGE_CELLS(page,
                   (measure_is_bytes(measure) ? figure_size : figure_count)(row->amount.bytes).text,
                   figure_share(row->amount.bytes, ranking.total.bytes).text);
        page_put(page, "  ");
        page_row_headline(page, headlines, row);
        page_put(page, "\n");
    }
    if (ranking.order.count != 0) {
        page_site(page, measure == MEASURE_MAPPED ? "most was mapped" : "most was allocated",
                  &snapshot->sites.rows[ranking_at(&ranking, 0)->heaviest], true);
    }
}

void text_overrun_sentence(Buffer *out, const Snapshot *snapshot, const SnapshotOverrun *overrun) {
    buffer_format(out, "%s is %s%s, and the limit is %s", measure_name(overrun->measure),
                  figure_count(overrun->spent).text,
                  measure_is_bytes(overrun->measure) ? " bytes" : "",
                  figure_count(overrun->limit).text);
    if (snapshot->process.is_merged) {
        buffer_append_text(out, ", in ");
        buffer_append_shortened(out, snapshot_text(snapshot, overrun->program), NAME_MAX);
        buffer_format(out, " (pid %" PRIu32 ")", overrun->pid);
    }
}

static void put_overrun(Page *page, const SnapshotOverrun *overrun, size_t count) {
    page_ink(page, INK_BAD);
    page_put(page, "\n" OVERRUN_TITLE);
    page_ink(page, INK_PLAIN);
    text_overrun_sentence(page->out, page->snapshot, overrun);
    if (count > 1) {
        buffer_format(page->out, " and %s more", figure_count(count - 1).text);
    }
    page_put(page, "\n");
}

uint32_t overrun_heaviest_site(const Snapshot *snapshot, const SnapshotOverrun *overrun) {
    bool has_sites = measure_missing_reason(snapshot, overrun->measure) == NULL;
    uint32_t heaviest = 0;
    uint64_t most = 0;
    for (uint32_t site = 1; has_sites && site < snapshot->sites.count; site++) {
        uint64_t spent = measure_of_site(&snapshot->sites.rows[site], overrun->measure);
        heaviest = spent > most ? site : heaviest;
        most = MAX(spent, most);
    }
    return heaviest;
}

void text_overruns(Page *page, const Headlines *headlines) {
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        size_t count;
        const SnapshotOverrun *worst = budget_worst_overrun(page->snapshot, measure, &count);
        if (worst == NULL) {
            continue;
        }
        put_overrun(page, worst, count);
        const char *lack = measure_missing_reason(page->snapshot, measure);
        if (lack != NULL) {
            buffer_format(page->out, "  The sites that spent it are not known: %s.\n", lack);
        } else {
            put_spenders(page, headlines, measure);
        }
    }
}
