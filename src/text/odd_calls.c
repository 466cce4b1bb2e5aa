#include "text/odd_calls.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "snapshot/odd_call_sentence.h"

#define USUAL_LIMIT 20

void text_odd_calls(Page *page) {
    const Snapshot *snapshot = page->snapshot;
    size_t count = snapshot->odd_calls.count;
    if (count == 0 || page->style->findings_only) {
        return;
    }
    page_heading(page, INK_DOUBTFUL, "Odd calls, which are not findings",
                 figure_counted(count, "site").text);
    size_t shown = MIN(count, page_limit(page, USUAL_LIMIT));
    for (size_t i = 0; i < shown; i++) {
        const OddCallRow *call = &snapshot->odd_calls.rows[i];
        buffer_format(page->out, "\nodd: %s count=%" PRIu64 "\n  ", oddity_name(call->oddity),
                      call->count);
        odd_call_sentence_append(page->out, snapshot, call);
        page_put(page, "\n");
        page_site(page, "asked", &snapshot->sites.rows[call->site], false);
    }
    if (shown < count) {
        buffer_format(page->out, "  ... and %s\n", figure_counted(count - shown, "more site").text);
    }
}
