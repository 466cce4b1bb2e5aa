#include "text/page.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/numbers.h"
#include "snapshot/headline.h"
#include "snapshot/short_name.h"
#include "snapshot/vocabulary_names.h"
#include "snapshot/wanted_frames.h"
#include "snapshot/wrappers.h"

#define TEXT_LIMIT 500
#define CELL_WIDTH 12
#define SHORT_STACK_FRAMES 5
#define OWN_FRAMES 2

Page page_open(Buffer *out, const Snapshot *snapshot, const TextStyle *style) {
    Page page = {.out = out, .snapshot = snapshot, .style = style};
    if (!style->findings_only) {
        page.used_modules = arena_take(out->arena, snapshot->modules.count, sizeof(bool));
    }
    return page;
}

void page_ink(Page *page, Ink ink) {
    static const char codes[][8] = {
        [INK_PLAIN] = "\033[0m",  [INK_BOLD] = "\033[1m",        [INK_DIM] = "\033[2m",
        [INK_BAD] = "\033[1;31m", [INK_DOUBTFUL] = "\033[1;33m", [INK_GOOD] = "\033[1;32m",
    };
    if (page->style->colour) {
        page_put(page, codes[ink]);
    }
}

void page_put(Page *page, const char *text) {
    buffer_append_text(page->out, text);
}

void page_put_text(Page *page, TextId text) {
    buffer_append_shortened(page->out, snapshot_text(page->snapshot, text), TEXT_LIMIT);
}

void page_heading(Page *page, Ink ink, const char *title, const char *detail) {
    page_put(page, "\n");
    page_ink(page, ink);
    page_put(page, title);
    page_ink(page, INK_PLAIN);
    if (detail != NULL) {
        page_put(page, ": ");
        page_put(page, detail);
    }
    page_put(page, "\n");
}

void page_cells(Page *page, const char *const cells[], size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(cells[i]);
        buffer_repeat(page->out, ' ', CELL_WIDTH - MIN(size, CELL_WIDTH - 1));
        buffer_append(page->out, cells[i], size);
    }
}

void page_table(Page *page, const char *title) {
    page_heading(page, INK_BOLD, title, NULL);
}

size_t page_limit(const Page *page, size_t usual) {
    return page->style->site_limit != 0 ? page->style->site_limit : usual;
}

// Names decide which frames a headline or a short stack shows, so all of the site's are wanted.
bool page_only_wants(Page *page, const SnapshotSite *site) {
    if (page->wanted_frames != NULL) {
        wanted_frames_add_stack(page->wanted_frames, page->snapshot, site);
    }
    return page->wanted_frames != NULL;
}

static void use_modules(Page *page, const SnapshotSite *site) {
    for (size_t depth = 0; page->used_modules != NULL && depth < site->frame_count; depth++) {
        page->used_modules[snapshot_frame(page->snapshot, site, depth)->module] = true;
    }
}

void page_headline(Page *page, const SnapshotSite *site) {
    if (!page_only_wants(page, site)) {
        use_modules(page, site);
        headline_append(page->out, page->snapshot, site);
    }
}

void page_row_headline(Page *page, const Headlines *headlines, const RankingRow *row) {
    use_modules(page, &page->snapshot->sites.rows[row->heaviest]);
    headlines_append_sum(page->out, headlines, row->heaviest, row->site_count);
}

void page_caller(Page *page, Headlines *headlines, uint32_t site) {
    use_modules(page, &page->snapshot->sites.rows[site]);
    headlines_append_caller(page->out, headlines, site);
}

void page_address(Page *page, uint32_t frame) {
    const SnapshotFrame *row = &page->snapshot->frames.rows[frame];
    if (page->wanted_frames != NULL) {
        page->wanted_frames[frame] = true;
    }
    if (page->used_modules != NULL) {
        page->used_modules[row->module] = true;
    }
    page_ink(page, INK_DIM);
    page_put(page, "(");
    if (row->kind != FRAME_NATIVE) {
        page_put(page, frame_kind_name(row->kind));
    } else {
        headline_append_module(page->out, page->snapshot, row->module);
        buffer_format(page->out, "+0x%" PRIx64, row->offset);
    }
    page_put(page, ")");
    page_ink(page, INK_PLAIN);
}

static void put_symbol(Page *page, const SnapshotSymbol *symbol) {
    if (symbol->name != 0) {
        (page->style->full_names ? buffer_append_escaped : short_name_append)(
            page->out, snapshot_text(page->snapshot, symbol->name));
        page_put(page, " ");
    }
    if (symbol->file != 0) {
        short_name_append_end(page->out, snapshot_text(page->snapshot, symbol->file), TEXT_LIMIT);
        if (symbol->line != 0) {
            buffer_format(page->out, ":%" PRIu32, symbol->line);
        }
        page_put(page, " ");
    }
}

// Of a run of calls inlined within the standard library, only the outermost tells the reader
// anything.
static bool is_library_detail(const Snapshot *snapshot, const SnapshotFrame *frame, size_t index) {
    const SnapshotSymbol *symbol = &snapshot->symbols.rows[frame->first_symbol + index];
    return index + 1 < frame->symbol_count &&
           wrapper_is_source(snapshot_text(snapshot, symbol[0].file)) &&
           wrapper_is_source(snapshot_text(snapshot, symbol[1].file));
}

static void put_frame(Page *page, uint32_t frame, size_t number) {
    const SnapshotFrame *row = &page->snapshot->frames.rows[frame];
    for (size_t i = 0; i < MAX(row->symbol_count, 1); i++) {
        if (row->symbol_count != 0 && !page->style->full_names &&
            is_library_detail(page->snapshot, row, i)) {
            continue;
        }
        buffer_format(page->out, "    #%zu ", number);
        if (row->symbol_count != 0) {
            put_symbol(page, &page->snapshot->symbols.rows[row->first_symbol + i]);
        }
        page_address(page, frame);
        page_put(page, i + 1 < row->symbol_count ? " [inlined]\n" : "\n");
    }
}

static bool is_in_library(const Snapshot *snapshot, const SnapshotFrame *frame) {
    if (frame->kind == FRAME_PYTHON) {
        return wrapper_is_python_library(
            snapshot_text(snapshot, snapshot->symbols.rows[frame->first_symbol].file));
    }
    const char *path = snapshot_text(snapshot, snapshot->modules.rows[frame->module].path);
    return wrapper_is_system_library(path) || wrapper_is_interpreter(path);
}

// The first frame from `depth` on that the user can change, or `whole`.
static size_t find_own_frame(const Snapshot *snapshot, const SnapshotSite *site, size_t depth,
                             size_t whole) {
    for (; depth < whole; depth++) {
        const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
        if (!is_in_library(snapshot, frame) &&
            headline_skip_wrappers(snapshot, frame, &(size_t){0})) {
            break;
        }
    }
    return depth;
}

// Shows the frames from `first` up to `past`, after a line for those that were left out since
// `*shown`.
static void put_frames(Page *page, const SnapshotSite *site, size_t *shown, size_t first,
                       size_t past) {
    if (first > *shown + 1) {
        buffer_format(page->out, "    ... %zu %s\n", first - *shown,
                      first < past ? "frames in libraries" : "more frames");
        *shown = first;
    }
    for (; *shown < past; ++*shown) {
        put_frame(page, page->snapshot->stacks.rows[site->first_frame + *shown], *shown);
    }
}

void page_stack(Page *page, const SnapshotSite *site, bool short_stack) {
    if (page_only_wants(page, site)) {
        return;
    }
    size_t whole = headline_stack_depth(page->snapshot, site);
    size_t shown = 0;
    if (short_stack || page->style->findings_only) {
        size_t headline = headline_find(page->snapshot, site).depth;
        size_t own = find_own_frame(page->snapshot, site, headline, whole);
        put_frames(page, site, &shown, 0, MIN(whole, 1));
        put_frames(page, site, &shown, MAX(headline, 1) - 1,
                   MIN(headline + SHORT_STACK_FRAMES, whole));
        if (own < whole) {
            put_frames(page, site, &shown, MAX(own, 1) - 1, MIN(own + OWN_FRAMES, whole));
        }
        bool is_shortened = shown + 1 < whole;
        put_frames(page, site, &shown, whole, whole);
        if (is_shortened) {
            return;
        }
    }
    put_frames(page, site, &shown, 0, whole);
    if (whole == 0) {
        page_put(page, "    (no stack was recorded)\n");
    } else if (site->basis == BASIS_CALLER) {
        page_put(page, "    ... only the caller was recorded\n");
    } else if (site->is_cut && whole == site->frame_count) {
        page_put(page, "    ... the stack was cut here\n");
    }
}

void page_site(Page *page, const char *verb, const SnapshotSite *site, bool short_stack) {
    buffer_format(page->out, "  %s by %s", verb,
                  site->call == CALL_FAULT ? "this instruction" : call_name(site->call));
    if (site->id != 0 && (site->call < CALL_FREE || site_has_figures(site))) {
        buffer_format(page->out, ", site %016" PRIx64, site->id);
    }
    if (site->basis == BASIS_ESTIMATE && site->allocations != 0) {
        page_put(page, " (figures estimated)");
    }
    if (site->mark != 0) {
        page_put(page, ", mark ");
        page_put_text(page, site->mark);
    }
    if (site->pool != 0 && page->snapshot->pools.rows[site->pool - 1].name != 0) {
        page_put(page, ", pool ");
        page_put_text(page, page->snapshot->pools.rows[site->pool - 1].name);
    }
    page_put(page, ":\n");
    page_stack(page, site, short_stack);
}

void page_modules(Page *page) {
    const char *heading = "modules:\n";
    for (uint32_t i = 1; page->used_modules != NULL && i < page->snapshot->modules.count; i++) {
        if (!page->used_modules[i]) {
            continue;
        }
        const SnapshotModule *module = &page->snapshot->modules.rows[i];
        const char *build_id = snapshot_text(page->snapshot, module->build_id);
        page_put(page, heading);
        heading = "";
        page_put(page, "  ");
        headline_append_module(page->out, page->snapshot, i);
        page_put(page, " build_id=");
        buffer_append_word(page->out, *build_id != '\0' ? build_id : "none", 2 * BUILD_ID_LIMIT);
        page_put(page, " path=");
        buffer_append_shortened(page->out, snapshot_text(page->snapshot, module->path), PATH_MAX);
        page_put(page, "\n");
    }
}

void text_frame(Buffer *out, const Snapshot *snapshot, uint32_t frame, size_t number,
                const TextStyle *style) {
    put_frame(&(Page){.out = out, .snapshot = snapshot, .style = style}, frame, number);
}

void text_stack(Buffer *out, const Snapshot *snapshot, const SnapshotSite *site,
                const TextStyle *style) {
    page_stack(&(Page){.out = out, .snapshot = snapshot, .style = style}, site, false);
}
