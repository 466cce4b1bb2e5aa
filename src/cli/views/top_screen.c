#include "cli/views/top_screen.h"

#include <curses.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/views/growth_text.h"
#include "snapshot/ranking.h"

#define HEADER_LINES 4
#define CALLER_LINES 3
#define ROW_FORMAT "%10s %11s %11s %11s  "

// The figures of one site, or the sum of several.
typedef struct {
    uint32_t site; // the one that comes first in the chosen order; 0 if there is none
    uint32_t site_count;
    Amount live;
    SnapshotMappings mappings;
    int64_t growth; // of live and mapped bytes
    int64_t calls;  // since the previous look
} Row;

typedef struct {
    Arena *arena;
    const TopView *view;
    Headlines headlines;
    Row *sites; // by site
    Row *rows;  // by headline
    Shortlist order;
} Table;

static uint64_t per_second(const TopView *view, int64_t count) {
    uint64_t now = view->latest->process.duration;
    uint64_t then = view->previous->process.duration;
    return now > then ? (uint64_t)((double)MAX(count, 0) * (double)SECOND / (double)(now - then))
                      : UNMEASURED;
}

// Never 0, which would leave the row out.
static uint64_t sort_key(const Table *table, const Row *row) {
    switch (table->view->order) {
    case ORDER_GROWTH:
        return (uint64_t)row->growth + (uint64_t)INT64_MAX;
    case ORDER_RATE:
        return (uint64_t)MAX(row->calls, 0) + 1;
    case ORDER_MAPPED:
        return row->mappings.mapped.bytes + 1;
    default:
        return row->live.bytes + 1;
    }
}

static void add_to_row(const Table *table, Row *row, const Row *site) {
    if (site->site == 0) {
        return;
    }
    if (row->site_count++ == 0 ||
        sort_key(table, site) > sort_key(table, &table->sites[row->site])) {
        row->site = site->site;
    }
    amount_add(&row->live, site->live);
    mappings_add(&row->mappings, &site->mappings);
    row->growth += site->growth;
    row->calls += site->calls;
}

static Shortlist order_rows(const Table *table, const Row *rows, size_t needed) {
    Shortlist order = shortlist_open(table->arena, needed);
    for (size_t i = 0; i < table->headlines.count; i++) {
        if (rows[i].site != 0) {
            shortlist_offer(&order, sort_key(table, &rows[i]), i, (Amount){0});
        }
    }
    shortlist_close(&order);
    return order;
}

static void rank_headlines(Table *table, size_t needed) {
    const TopView *view = table->view;
    Growth since_baseline = {0};
    Growth since_previous = {0};
    growth_match(&since_baseline, table->arena, view->baseline, view->latest);
    growth_match(&since_previous, table->arena, view->previous, view->latest);
    headlines_open(&table->headlines, view->latest, table->arena);
    table->sites = arena_take(table->arena, view->latest->sites.count, sizeof(Row));
    table->rows = arena_take(table->arena, table->headlines.count, sizeof(Row));
    must_be_whole(table->arena);
    for (size_t i = 0; i < since_baseline.count; i++) {
        const SiteGrowth *change = &since_baseline.sites[i];
        table->sites[change->after].growth =
            change->bytes + growth_of_measure(change, view->baseline, view->latest, MEASURE_MAPPED);
    }
    for (size_t i = 0; i < since_previous.count; i++) {
        const SiteGrowth *change = &since_previous.sites[i];
        Row *site = &table->sites[change->after];
        site->site = change->after;
        site->live = view->latest->sites.rows[change->after].live;
        site->mappings = view->latest->sites.rows[change->after].mappings;
        site->calls = growth_of_measure(change, view->previous, view->latest, MEASURE_CALLS);
        add_to_row(table, &table->rows[table->headlines.numbers[change->after]], site);
    }
    table->order = order_rows(table, table->rows, needed);
}

// Cut at the screen's edge: ncurses would carry on in the next line.
static void draw_line(int y, int attributes, const char *text) {
    if (move(y, 0) == ERR) {
        return;
    }
    attrset(attributes);
    addnstr(text, (int)MIN(strcspn(text, "\n"), (size_t)COLS));
    if (attributes == A_REVERSE) {
        mvchgat(y, 0, -1, A_REVERSE, 0, NULL);
    }
}

// The column is left out for a program that maps nothing.
static const char *mapped_cell(const TopView *view, Arena *arena, const char *text) {
    return has_mappings(view->latest) ? path_format(arena, "%9s  ", text) : "";
}

static const char *mapped_total(const TopView *view, Arena *arena) {
    const Snapshot *now = view->latest;
    SnapshotMappings known = mappings_as_known(now, &now->process.mappings);
    const char *total = path_format(arena, "mapped %s", figure_size(known.mapped.bytes).text);
    return has_mappings(now)
               ? path_format(arena, "%s, resident %s", total, figure_size(known.resident).text)
               : total;
}

static void draw_titles(const TopView *view, Arena *arena) {
    draw_line(
        3, A_REVERSE,
        path_format(arena, ROW_FORMAT "%sSITE", view->order == ORDER_LIVE ? "*LIVE" : "LIVE",
                    "BLOCKS", view->order == ORDER_GROWTH ? "*GROWTH" : "GROWTH",
                    view->order == ORDER_RATE ? "*CALLS/S" : "CALLS/S",
                    mapped_cell(view, arena, view->order == ORDER_MAPPED ? "*MAPPED" : "MAPPED")));
}

static void draw_header(const TopView *view, Arena *arena) {
    const SnapshotProcess *now = &view->latest->process;
    Buffer title = {.arena = arena};
    buffer_append_escaped(&title, snapshot_text(view->latest, now->program));
    buffer_format(&title, ", pid %u, %s %s", now->pid, view->has_ended ? "ENDED after" : "up",
                  figure_time(now->duration).text);
    draw_line(0, A_BOLD, must(title.bytes));
    if (now->unmeasured_reason != 0) {
        Buffer verdict = {.arena = arena};
        text_verdict(&verdict, view->latest);
        draw_line(1, A_NORMAL, must(verdict.bytes));
        draw_line(2, A_NORMAL, mapped_total(view, arena));
        draw_titles(view, arena);
        return;
    }
    const SnapshotProcess *base = &view->baseline->process;
    int64_t calls = (int64_t)(now->allocations - view->previous->process.allocations);
    draw_line(
        1, A_NORMAL,
        path_format(arena, "live %s, %s in %s; peak %s; %s", figure_amount(now->live).text,
                    figure_change((int64_t)(now->live.bytes - base->live.bytes), figure_size).text,
                    figure_time(now->duration - base->duration).text, figure_size(now->peak).text,
                    figure_counted(now->error_total, "error").text));
    const char *lack = measure_missing_reason(view->latest, MEASURE_LIVE);
    draw_line(2, A_NORMAL,
              path_format(arena, "calls a second: %s; %s%s%s",
                          figure_count(per_second(view, calls)).text, mapped_total(view, arena),
                          lack != NULL ? "; no sites: " : "", lack != NULL ? lack : ""));
    draw_titles(view, arena);
}

static void append_figures(Buffer *line, const Table *table, const Row *row) {
    bool has_heap = table->view->latest->process.unmeasured_reason == 0;
    Amount live = has_heap ? row->live : (Amount){UNMEASURED, UNMEASURED};
    uint64_t rate = has_heap ? per_second(table->view, row->calls) : UNMEASURED;
    buffer_format(line, ROW_FORMAT, figure_size(live.bytes).text, figure_count(live.blocks).text,
                  figure_change(row->growth, figure_size).text, figure_count(rate).text);
    buffer_append_text(
        line, mapped_cell(table->view, table->arena, figure_size(row->mappings.mapped.bytes).text));
}

static void draw_row(const Table *table, const Row *row, int y, bool is_chosen) {
    const Snapshot *snapshot = table->view->latest;
    Buffer line = {.arena = table->arena};
    append_figures(&line, table, row);
    headlines_append_sum(&line, &table->headlines, row->site, row->site_count);
    buffer_append_text(&line, " ");
    if (row->site_count > 1) {
        buffer_format(&line, "(%s)", figure_counted(row->site_count, "stack").text);
    } else {
        buffer_append_escaped(&line, snapshot_text(snapshot, snapshot->sites.rows[row->site].mark));
    }
    draw_line(y, is_chosen ? A_REVERSE : A_NORMAL, must(line.bytes));
}

// Nothing, unless the headline has several callers.
static void append_callers(Buffer *text, Table *table, uint32_t number) {
    Headlines *headlines = &table->headlines;
    EACH_SITE_OF_HEADLINE(site, headlines, number) {
        headlines_caller(headlines, site); // so that all have numbers before they get rows
    }
    Row *callers = must(arena_take(table->arena, headlines->count, sizeof *callers));
    EACH_SITE_OF_HEADLINE(site, headlines, number) {
        add_to_row(table, &callers[headlines_caller(headlines, site)], &table->sites[site]);
    }
    Shortlist order = order_rows(table, callers, CALLER_LINES);
    for (size_t rank = 0; order.offered > 1 && rank < order.count; rank++) {
        append_figures(text, table, &callers[order.items[rank].value]);
        buffer_append_text(text, "  from ");
        headlines_append_caller(text, headlines, callers[order.items[rank].value].site);
        buffer_append_text(text, "\n");
    }
}

// The chosen row, opened into its callers and its first stack.
static void draw_details(Table *table, uint32_t number, int y) {
    const Snapshot *snapshot = table->view->latest;
    const Row *row = &table->rows[number];
    const SnapshotSite *site = &snapshot->sites.rows[row->site];
    Buffer text = {.arena = table->arena};
    buffer_append_text(&text, "\n");
    append_callers(&text, table, number);
    buffer_format(&text, "site %016llx", (unsigned long long)site->id);
    if (row->site_count > 1) {
        buffer_format(&text, ", the first of %s in this order", figure_count(row->site_count).text);
    }
    if (row->mappings.mapped.blocks != 0) {
        SnapshotMappings known = mappings_as_known(snapshot, &row->mappings);
        buffer_format(&text, "; %s, resident %s", figure_amount_of(known.mapped, "mapping").text,
                      figure_size(known.resident).text);
    }
    buffer_append_text(&text, "\n");
    text_stack(&text, snapshot, site, &(TextStyle){.findings_only = true});
    for (char *rest = text.bytes; rest != NULL && y < LINES - 1; y++) {
        draw_line(y, A_NORMAL, strsep(&rest, "\n"));
    }
}

void top_screen_draw(TopView *view, Namer *namer) {
    Arena arena = {0};
    size_t height = (size_t)MAX((LINES - HEADER_LINES - 1) * 3 / 5, 1);
    Table table = {.arena = &arena, .view = view};
    if (!view->is_latest_named) {
        namer_name(namer, view->latest, NULL);
        view->is_latest_named = true;
    }
    rank_headlines(&table, (size_t)MAX(view->chosen, 0) + height);
    const Ranked *order = table.order.items;
    size_t count = table.order.count;
    view->chosen = MAX(MIN(view->chosen, (long)count - 1), 0);
    size_t first = (size_t)view->chosen / height * height;
    size_t end = MIN(first + height, count);

    erase();
    draw_header(view, &arena);
    for (size_t i = first; i < end; i++) {
        draw_row(&table, &table.rows[order[i].value], HEADER_LINES + (int)(i - first),
                 i == (size_t)view->chosen);
    }
    if (count > 0) {
        draw_details(&table, (uint32_t)order[view->chosen].value, HEADER_LINES + (int)height);
    }
    draw_line(LINES - 1, A_BOLD,
              "sort by: l live  g growth  r rate  m mapped   z zero growth  up/down  q quit");
    refresh();
    arena_release(&arena);
}
