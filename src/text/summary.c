#include "text/summary.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "snapshot/measure.h"
#include "snapshot/vocabulary_names.h"

#define PROGRAM_LIMIT 255

static void put_number(Page *page, const char *key, uint64_t value) {
    if (value == UNMEASURED || page->snapshot->process.unmeasured_reason != 0) {
        buffer_format(page->out, " %s=unmeasured", key);
    } else {
        buffer_format(page->out, " %s=%" PRIu64, key, value);
    }
}

static void put_amount(Page *page, const char *key, Amount amount) {
    put_number(page, key, amount.bytes);
    if (amount.bytes != UNMEASURED && page->snapshot->process.unmeasured_reason == 0) {
        buffer_format(page->out, "/%" PRIu64, amount.blocks);
    }
}

// A program with its own malloc has this figure, and no other.
static void put_mapped(Page *page) {
    Amount mapped = mappings_as_known(page->snapshot, &page->snapshot->process.mappings).mapped;
    if (mapped.bytes == UNMEASURED) {
        put_amount(page, "mapped", mapped);
    } else {
        buffer_format(page->out, " mapped=%" PRIu64 "/%" PRIu64, mapped.bytes, mapped.blocks);
    }
}

void text_summary_identity(Page *page, uint32_t pid, TextId program) {
    const SnapshotProcess *process = &page->snapshot->process;
    buffer_format(page->out, " pid=%" PRIu32 " program=", pid != 0 ? pid : process->pid);
    buffer_append_word(page->out,
                       snapshot_text(page->snapshot, pid != 0 ? program : process->program),
                       PROGRAM_LIMIT);
}

void text_summary_hash(Page *page) {
    uint64_t lookups = page->snapshot->process.hash_lookups;
    uint64_t second_probes = MIN(page->snapshot->process.hash_second_probes, lookups);
    bool is_measured = lookups != UNMEASURED && second_probes != UNMEASURED;
    uint64_t longest = (uint64_t)(lookups != 0) + (second_probes != 0);
    page_put(page, "hash:");
    put_number(page, "lookups", lookups);
    put_number(page, "first_probe", is_measured ? lookups - second_probes : UNMEASURED);
    put_number(page, "longest", is_measured ? longest : UNMEASURED);
    page_put(page, "\n");
}

// Keys that appear only when they change how the others are to be read.
static void put_qualifiers(Page *page) {
    const SnapshotProcess *process = &page->snapshot->process;
    if (process->scan == SCAN_NONE) {
        put_amount(page, "live", process->live);
    } else if (process->hidden.blocks != 0) {
        put_amount(page, "hidden", process->hidden);
    }
    if (process->hidden_errors != 0) {
        put_number(page, "hidden_errors", process->hidden_errors);
    }
    if (page->snapshot->overruns.count != 0) {
        put_number(page, "over_budget", page->snapshot->overruns.count);
    }
    if (process->scan == SCAN_PARTIAL) {
        page_put(page, " scan=partial");
    }
    if (process->mode != MODE_DEBUG) {
        buffer_format(page->out, " mode=%s", mode_name(process->mode));
    }
    if (process->ending != ENDING_EXIT) {
        buffer_format(page->out, " ending=%s", ending_name(process->ending));
    }
    Verdict verdict = verdict_of(page->snapshot);
    if (verdict.incidents[INCIDENT_CRASH] != 0) {
        buffer_format(page->out, " crashed=%zu", verdict.incidents[INCIDENT_CRASH]);
    }
    if (process->is_merged && verdict.incidents[INCIDENT_NO_VERDICT] != 0) {
        buffer_format(page->out, " no_verdict=%zu", verdict.incidents[INCIDENT_NO_VERDICT]);
    }
}

void text_summary(Page *page) {
    const SnapshotProcess *process = &page->snapshot->process;
    page_put(page, "summary:");
    text_summary_identity(page, 0, 0);
    for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
        put_amount(page, leak_kind_name(kind),
                   process->scan != SCAN_NONE ? process->leaks[kind] : (Amount){UNMEASURED, 0});
    }
    put_number(page, "errors", process->error_total);
    put_number(page, "allocations", process->allocations);
    put_number(page, "frees", process->frees);
    put_number(page, "allocated", process->allocated);
    put_number(page, "peak", process->peak);
    put_mapped(page);
    put_qualifiers(page);
    page_put(page, "\n");
}
