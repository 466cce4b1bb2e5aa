#include "text/errors.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "snapshot/error_sentence.h"
#include "snapshot/vocabulary_names.h"
#include "text/summary.h"

#define USUAL_LIMIT 50

static void put_error_line(Page *page, const SnapshotError *error) {
    page_ink(page, INK_BAD);
    buffer_format(page->out, "error: %s", error_kind_name(error->kind));
    page_ink(page, INK_PLAIN);
    if (error->block_size != UNMEASURED) {
        buffer_format(page->out, " size=%" PRIu64, error->block_size);
    }
    if (error->offset != 0 || error->extent != 0 || error->at_guard) {
        buffer_format(page->out, " offset=%" PRId64, error->offset);
    }
    if (error->extent != 0) {
        buffer_format(page->out, " extent=%" PRIu64, error->extent);
    }
    buffer_format(page->out, " count=%" PRIu64, error->count);
    text_summary_identity(page, error->pid, error->program);
    buffer_format(page->out, " thread=%" PRIu32 " address=0x%" PRIx64 "\n", error->thread,
                  error->address);
}

static void put_stack_if_known(Page *page, const char *verb, uint32_t site, bool short_stack) {
    if (site != 0) {
        page_site(page, verb, &page->snapshot->sites.rows[site], short_stack);
    }
}

static void put_guard_hint(Page *page, const SnapshotError *error) {
    page_put(page, "  to stop at the write itself, run again with the option ");
    page_ink(page, INK_BOLD);
    error_guard_option_append(page->out, page->snapshot, error);
    page_ink(page, INK_PLAIN);
    page_put(page, "\n");
}

static void put_error(Page *page, const SnapshotError *error) {
    put_error_line(page, error);
    page_put(page, "  ");
    error_sentence_append(page->out, page->snapshot, error);
    buffer_format(page->out, "; found after %s\n", figure_time(error->time).text);
    if (error->data != 0) {
        page_put(page, "  bytes written: ");
        page_put_text(page, error->data);
        page_put(page, "\n");
    }
    if (error->found_at == 0) {
        page_put(page, "  found by the check of all blocks that a report makes\n");
    }
    put_stack_if_known(page, error->at_guard ? "made" : "found", error->found_at, false);
    put_stack_if_known(page, "freed", error->freed_at, false);
    put_stack_if_known(page, "allocated", error->allocated_at, false);
    put_stack_if_known(page, "suspect: the neighbouring block, allocated", error->neighbour_at,
                       true);
    if (error_can_be_guarded(page->snapshot, error)) {
        put_guard_hint(page, error);
    }
}

static void put_recap(Page *page, const SnapshotError *error) {
    buffer_format(page->out, "  %s count=%" PRIu64 " at ", error_kind_name(error->kind),
                  error->count);
    page_headline(page, error_main_site(page->snapshot, error));
    page_put(page, "\n    ");
    error_sentence_append(page->out, page->snapshot, error);
    page_put(page, "\n");
}

// In the order found, since the first error often causes the rest.
void text_errors(Page *page) {
    const Snapshot *snapshot = page->snapshot;
    uint64_t unlisted = snapshot->process.error_total;
    if (unlisted == 0) {
        return;
    }
    bool recap = page->style->errors_logged;
    page_heading(page, INK_BAD, recap ? "Errors, each logged in full when found" : "Errors",
                 figure_count(unlisted).text);
    size_t room = page_limit(page, USUAL_LIMIT);
    for (size_t i = 0; i < snapshot->errors.count && room != 0; i++) {
        const SnapshotError *error = &snapshot->errors.rows[i];
        if (error->is_hidden || error->count == 0) {
            continue;
        }
        if (recap) {
            put_recap(page, error);
        } else {
            page_put(page, "\n");
            put_error(page, error);
        }
        unlisted -= MIN(error->count, unlisted);
        room--;
    }
    if (unlisted != 0) {
        buffer_format(page->out, "  ... and %s\n", figure_counted(unlisted, "more error").text);
    }
}

void text_error(Buffer *out, const Snapshot *snapshot, const SnapshotError *error,
                const TextStyle *style) {
    Page page = page_open(out, snapshot, style);
    put_error(&page, error);
    page_modules(&page);
}
