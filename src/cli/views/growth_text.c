#include "cli/views/growth_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "cli/basics/row_index.h"
#include "cli/views/naming.h"
#include "text/page.h"

#define FEWEST_GROWN 3
#define USUAL_GROWN_LIMIT 10
#define USUAL_SHRUNK_LIMIT 5
#define USUAL_CALLERS 3

// The net change of the sites that have one headline, or one caller of it.
typedef struct {
    int64_t size; // by the measure: its bytes or its blocks
    int64_t bytes;
    int64_t blocks;
    Amount was;
    uint64_t lost;
    uint64_t resident;      // of the later side's mappings
    size_t site_count;      // that changed
    const SiteGrowth *most; // the one that grew most
    const SiteGrowth *least;
} Change;

typedef struct {
    Page page;
    Headlines headlines;
} Side;

typedef struct {
    Side before;
    Side after;
    const Growth *growth;
} Comparison;

typedef struct {
    Change *rows; // most growth first
    size_t count;
    size_t grown;
    size_t shrunk;
} Changes;

static uint64_t magnitude(int64_t change) {
    return change < 0 ? -(uint64_t)change : (uint64_t)change;
}

static Figure with_sign_of(int64_t change, Figure size) {
    Figure figure;
    const char *sign = change == 0 ? "" : change < 0 ? "-" : "+";
    snprintf(figure.text, sizeof figure.text, "%s%.60s", sign, size.text);
    return figure;
}

Figure figure_change(int64_t change, Figure (*show)(uint64_t)) {
    return with_sign_of(change, show(magnitude(change)));
}

static int64_t direction(int64_t change, int64_t blocks) {
    return change != 0 ? change : blocks;
}

// A site that is gone is described by the earlier snapshot.
static Side *side_of(Comparison *comparison, const SiteGrowth *site) {
    return site->after != 0 ? &comparison->after : &comparison->before;
}

static uint32_t index_of(const SiteGrowth *site) {
    return site->after != 0 ? site->after : site->before;
}

static uint64_t headline_key(Comparison *comparison, const SiteGrowth *site) {
    const Headlines *headlines = &side_of(comparison, site)->headlines;
    return headlines->entries[headlines->numbers[index_of(site)]].key;
}

static uint64_t caller_key(Comparison *comparison, const SiteGrowth *site) {
    Headlines *headlines = &side_of(comparison, site)->headlines;
    return headlines->entries[headlines_caller(headlines, index_of(site))].key;
}

static int most_growth_first(const void *left, const void *right) {
    const Change *one = left;
    const Change *other = right;
    if (one->size != other->size || one->blocks != other->blocks) {
        return (one->size != other->size ? one->size > other->size : one->blocks > other->blocks)
                   ? -1
                   : 1;
    }
    return (one->most > other->most) - (one->most < other->most);
}

// Sums the sites that changed: by headline, or those `within` one headline by caller.
static Changes sum_changes(Comparison *comparison, const Change *within) {
    Arena *arena = comparison->after.page.out->arena;
    RowIndex numbers = {.arena = arena};
    Changes changes = {0};
    size_t capacity = 0;
    const Growth *growth = comparison->growth;
    const SiteGrowth *end = within != NULL ? within->least + 1 : growth->sites + growth->count;
    for (const SiteGrowth *site = within != NULL ? within->most : growth->sites; site < end;
         site++) {
        if (direction(site->change, site->blocks) == 0 ||
            (within != NULL &&
             headline_key(comparison, site) != headline_key(comparison, within->most))) {
            continue;
        }
        uint32_t *number =
            row_index_at(&numbers, (within != NULL ? caller_key : headline_key)(comparison, site));
        if (*number == 0) {
            changes.rows =
                must(arena_grow(arena, changes.rows, &capacity, changes.count + 1, sizeof(Change)));
            changes.rows[changes.count].most = site;
            *number = (uint32_t)++changes.count;
        }
        Change *change = &changes.rows[*number - 1];
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each number has its row
        change->size += site->change;
        change->bytes += site->bytes;
        change->blocks += site->blocks;
        amount_add(&change->was,
                   measure_amount(&comparison->before.page.snapshot->sites.rows[site->before],
                                  growth->measure));
        change->lost += measure_of_site(&comparison->after.page.snapshot->sites.rows[site->after],
                                        MEASURE_LOST);
        change->resident +=
            comparison->after.page.snapshot->sites.rows[site->after].mappings.resident;
        change->site_count++;
        change->least = site;
    }
    for (size_t i = 0; i < changes.count; i++) {
        changes.grown += direction(changes.rows[i].size, changes.rows[i].blocks) > 0;
        changes.shrunk += direction(changes.rows[i].size, changes.rows[i].blocks) < 0;
    }
    if (changes.count != 0) {
        qsort(changes.rows, changes.count, sizeof(Change), most_growth_first);
    }
    return changes;
}

static void put_side(Page *page, const char *title) {
    const SnapshotProcess *process = &page->snapshot->process;
    page_put(page, title);
    page_put_text(page, process->program);
    buffer_format(page->out, ", pid %" PRIu32 ", at %s: ", process->pid,
                  figure_time(process->duration).text);
    if (process->unmeasured_reason == 0) {
        buffer_format(page->out, "%s live", figure_amount(process->live).text);
    } else {
        page_put(page, "the heap was not measured");
    }
    if (has_mappings(page->snapshot)) {
        buffer_format(page->out, "; %s",
                      figure_amount_of(process->mappings.mapped, "mapping").text);
    }
    page_put(page, "\n");
    for (size_t i = 0; i < page->snapshot->notes.count; i++) {
        page_put(page, "  note: ");
        page_put_text(page, page->snapshot->notes.rows[i]);
        page_put(page, "\n");
    }
}

static Figure measure_change(Measure measure, int64_t change) {
    return with_sign_of(change, measure_figure(measure, magnitude(change)));
}

// False where a count of blocks would repeat the measure, or is not known.
static bool shows_blocks(Measure measure) {
    return measure_is_bytes(measure) && measure != MEASURE_PEAK;
}

static const char *noun_of(Measure measure) {
    return measure == MEASURE_MAPPED ? "mapping" : "block";
}

static Figure amount_figure(Measure measure, Amount amount) {
    return shows_blocks(measure)
               ? figure_amount_of(amount, noun_of(measure))
               : measure_figure(measure, measure_is_bytes(measure) ? amount.bytes : amount.blocks);
}

static void put_change(Page *page, Measure measure, int64_t bytes, int64_t blocks) {
    page_put(page, measure_change(measure, measure_is_bytes(measure) ? bytes : blocks).text);
    if (shows_blocks(measure)) {
        buffer_format(page->out, " in %s %s%s", figure_change(blocks, figure_count).text,
                      noun_of(measure), blocks == 1 || blocks == -1 ? "" : "s");
    }
}

static void put_totals(Comparison *comparison) {
    Page *page = &comparison->after.page;
    const Snapshot *before = comparison->before.page.snapshot;
    page_put(page, "\n");
    PAGE_CELLS(page, "", "before", "after", "change");
    page_put(page, "\n");
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        Figure (*show)(uint64_t) = measure_is_bytes(measure) ? figure_size : figure_count;
        uint64_t was = measure_of_process(before, measure);
        uint64_t is = measure_of_process(page->snapshot, measure);
        page_ink(page, measure == comparison->growth->measure ? INK_BOLD : INK_PLAIN);
        PAGE_CELLS(page, measure_name(measure), show(was).text, show(is).text);
        if (was != UNMEASURED && is != UNMEASURED) {
            PAGE_CELLS(page, figure_change((int64_t)(is - was), show).text);
        }
        page_ink(page, INK_PLAIN);
        page_put(page, "\n");
    }
    uint64_t mapped = measure_of_process(page->snapshot, MEASURE_MAPPED);
    if (comparison->growth->measure == MEASURE_LIVE && mapped != UNMEASURED &&
        mapped > measure_of_process(before, MEASURE_MAPPED)) {
        page_put(page, "  The program mapped more memory itself; --measure mapped shows where.\n");
    }
}

static void put_headline(Comparison *comparison, const Change *change, const SiteGrowth *site) {
    Side *side = side_of(comparison, site);
    Page *page = &side->page;
    page_put(page, "  ");
    page_ink(page, INK_BOLD);
    put_change(page, comparison->growth->measure, change->bytes, change->blocks);
    page_put(page, " from ");
    page_row_headline(
        page, &side->headlines,
        &(RankingRow){.heaviest = index_of(site), .site_count = (uint32_t)change->site_count});
    page_ink(page, INK_PLAIN);
    if (change->site_count > 1) {
        buffer_format(page->out, " (%s)", figure_counted(change->site_count, "stack").text);
    }
    page_put(page, "\n");
}

static void put_callers(Comparison *comparison, const Change *change) {
    Changes callers = sum_changes(comparison, change);
    size_t shown = MIN(callers.grown, page_limit(&comparison->after.page, USUAL_CALLERS));
    for (size_t rank = 0; callers.count > 1 && rank < shown; rank++) {
        const Change *caller = &callers.rows[rank];
        Side *side = side_of(comparison, caller->most);
        buffer_format(side->page.out, "    %s called from ",
                      measure_change(comparison->growth->measure, caller->size).text);
        page_caller(&side->page, &side->headlines, index_of(caller->most));
        page_put(&side->page, "\n");
    }
}

static void put_grown(Comparison *comparison, const Change *change) {
    Page *page = &side_of(comparison, change->most)->page;
    const SnapshotSite *site = &page->snapshot->sites.rows[index_of(change->most)];
    Measure measure = comparison->growth->measure;
    page_put(page, "\n");
    put_headline(comparison, change, change->most);
    Amount is = {change->was.bytes + (uint64_t)change->bytes,
                 change->was.blocks + (uint64_t)change->blocks};
    buffer_format(page->out, "  was %s, is %s\n", amount_figure(measure, change->was).text,
                  amount_figure(measure, is).text);
    if (measure == MEASURE_LIVE && comparison->after.page.snapshot->process.scan != SCAN_NONE &&
        change->lost != 0) {
        buffer_format(page->out, "  of which no pointer is left to %s\n",
                      figure_bytes(change->lost).text);
    }
    if (measure == MEASURE_MAPPED &&
        (comparison->after.page.snapshot->process.mappings_known & KNOWS_MAPPED_RESIDENT) != 0) {
        buffer_format(page->out, "  resident: %s\n", figure_bytes(change->resident).text);
    }
    if (change->site_count > 1) {
        put_callers(comparison, change);
        buffer_format(page->out, "  stack 1 of %s: ", figure_count(change->site_count).text);
        put_change(page, measure, change->most->bytes, change->most->blocks);
        page_put(page, "\n");
    }
    page_site(page, site_verb(site), site, false);
    if (measure == MEASURE_LIVE) {
        text_holders(page->out, page->snapshot, site, page->style);
    }
}

// Past the first few, a row that grew by under 1% of what the first did is not worth its stack.
static size_t usual_grown_count(const Changes *changes) {
    size_t count = MIN(changes->grown, USUAL_GROWN_LIMIT);
    while (count > FEWEST_GROWN && changes->rows[count - 1].size < changes->rows[0].size / 100) {
        count--;
    }
    return count;
}

static void put_list(Comparison *comparison, const Changes *changes, bool grew) {
    Page *page = &comparison->after.page;
    size_t count = grew ? changes->grown : changes->shrunk;
    size_t shown = page_limit(page, grew ? usual_grown_count(changes) : USUAL_SHRUNK_LIMIT);
    if (count != 0) {
        page_heading(page, grew ? INK_DOUBTFUL : INK_BOLD, grew ? "Grew" : "Shrank",
                     figure_counted(count, "place").text);
    }
    Change rest = {0};
    for (size_t rank = 0; rank < count; rank++) {
        const Change *change = &changes->rows[grew ? rank : changes->count - 1 - rank];
        if (rank >= shown) {
            rest.bytes += change->bytes;
            rest.blocks += change->blocks;
            rest.site_count += change->site_count;
        } else if (grew) {
            put_grown(comparison, change);
        } else {
            put_headline(comparison, change, change->least);
        }
    }
    if (shown < count) {
        page_put(page, grew ? "\n  ... and " : "  ... and ");
        put_change(page, comparison->growth->measure, rest.bytes, rest.blocks);
        buffer_format(page->out, " from %s\n", figure_counted(rest.site_count, "more site").text);
    }
}

static void name_changed_sites(Namer *namer, Snapshot *before, Snapshot *after,
                               const Growth *growth) {
    bool *wanted_before = wanted_frames_new(before);
    bool *wanted_after = wanted_frames_new(after);
    for (const SiteGrowth *site = growth->sites; site < growth->sites + growth->count; site++) {
        if (direction(site->change, site->blocks) != 0) {
            wanted_frames_add_site(wanted_after, after, site->after);
            wanted_frames_add_site(wanted_before, before, site->after != 0 ? 0 : site->before);
        }
    }
    namer_name(namer, before, wanted_before);
    namer_name(namer, after, wanted_after);
}

static void open_side(Side *side, Buffer *out, const Snapshot *snapshot, const TextStyle *style) {
    side->page = page_open(out, snapshot, style);
    headlines_open(&side->headlines, snapshot, out->arena);
    must_be_whole(out->arena);
}

void growth_text_append(Buffer *out, Namer *namer, Snapshot *before, Snapshot *after,
                        const Growth *growth, const TextStyle *style) {
    Comparison comparison = {.growth = growth};
    name_changed_sites(namer, before, after, growth);
    open_side(&comparison.before, out, before, style);
    open_side(&comparison.after, out, after, style);
    int64_t bytes = (int64_t)(after->process.live.bytes - before->process.live.bytes);
    int64_t blocks = (int64_t)(after->process.live.blocks - before->process.live.blocks);
    put_side(&comparison.before.page, "before: ");
    put_side(&comparison.after.page, "after:  ");
    int64_t change = growth_of_total(before, after, growth->measure);
    buffer_append_text(out, "change: ");
    if (growth->measure == MEASURE_LIVE) {
        put_change(&comparison.after.page, MEASURE_LIVE, bytes, blocks);
    } else {
        buffer_append_text(out, measure_change(growth->measure, change).text);
    }
    buffer_append_text(out, "\n");
    put_totals(&comparison);
    Changes changes = sum_changes(&comparison, NULL);
    put_list(&comparison, &changes, true);
    put_list(&comparison, &changes, false);
    buffer_append_text(out, "\n");
    page_modules(&comparison.after.page);
    size_t grown = 0;
    size_t shrunk = 0;
    for (const SiteGrowth *site = growth->sites; site < growth->sites + growth->count; site++) {
        grown += direction(site->change, site->blocks) > 0;
        shrunk += direction(site->change, site->blocks) < 0;
    }
    if (before->process.unmeasured_reason == 0 && after->process.unmeasured_reason == 0) {
        buffer_format(out, "growth: bytes=%" PRId64 " blocks=%" PRId64, bytes, blocks);
    } else {
        buffer_append_text(out, "growth: bytes=unmeasured blocks=unmeasured");
    }
    buffer_format(out, " grew=%zu shrank=%zu", grown, shrunk);
    if (growth->measure != MEASURE_LIVE) {
        buffer_format(out, " measure=%s change=%" PRId64, measure_name(growth->measure), change);
    }
    buffer_append_text(out, "\n");
}
