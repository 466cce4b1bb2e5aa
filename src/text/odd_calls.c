#include "text/odd_calls.h"

#include <inttypes.h>

#include "snapshot/odd_call_sentence.h"

#define USUAL_LIMIT 20

// Lists either the failures or the others, of which there are `count`.
static void put_calls(Page *page, bool failures, size_t count, size_t limit) {
    const Snapshot *snapshot = page->snapshot;
    size_t shown = 0;
    for (size_t i = 0; i < snapshot->odd_calls.count && shown < limit; i++) {
        const OddCallRow *call = &snapshot->odd_calls.rows[i];
        if (oddity_is_failure(call->oddity) != failures) {
            continue;
        }
        buffer_format(page->out, "\n%s: %s count=%" PRIu64 "\n  ", failures ? "failed" : "odd",
                      oddity_name(call->oddity), call->count);
        odd_call_sentence_append(page->out, snapshot, call);
        page_put(page, "\n");
        page_site(page, "asked", &snapshot->sites.rows[call->site], false);
        shown++;
    }
    if (shown < count) {
        buffer_format(page->out, "  ... and %s\n", figure_counted(count - shown, "more site").text);
    }
}

void text_odd_calls(Page *page) {
    size_t failures = odd_calls_count_failures(page->snapshot);
    size_t others = page->snapshot->odd_calls.count - failures;
    if (failures != 0) {
        page_heading(page, INK_DOUBTFUL, "Allocations that failed on purpose",
                     figure_counted(failures, "site").text);
        put_calls(page, true, failures, page_limit(page, failures));
    }
    if (others != 0 && !page->style->findings_only) {
        page_heading(page, INK_DOUBTFUL, "Odd calls, which are not findings",
                     figure_counted(others, "site").text);
        put_calls(page, false, others, page_limit(page, USUAL_LIMIT));
    }
}
