#include "cli/views/top_screen.h"

#include <curses.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/views/growth_text.h"
#include "cli/views/naming.h"
#include "snapshot/headline.h"
#include "snapshot/shortlist.h"

#define HEADER_LINES 4
#define ROW_FORMAT "%10s %11s %11s %11s  "

typedef struct {
    uint32_t site;
    int64_t growth;
    uint64_t rate; // allocations a second; UNMEASURED until there are two looks
} Row;

typedef struct {
    Arena *arena;
    const TopView *view;
    Row *rows; // by site
    Shortlist order;
} Table;

static uint64_t per_second(const TopView *view, int64_t count) {
    uint64_t now = view->latest->process.duration;
    uint64_t then = view->previous->process.duration;
    return now > then ? (uint64_t)((double)MAX(count, 0) * (double)SECOND / (double)(now - then))
                      : UNMEASURED;
}

// Never 0, which would leave the site out.
static uint64_t sort_key(const Table *table, const Row *row) {
    switch (table->view->order) {
    case ORDER_GROWTH:
        return (uint64_t)row->growth + (uint64_t)INT64_MAX;
    case ORDER_RATE:
        return row->rate == UNMEASURED ? 1 : row->rate + 1;
    default:
        return table->view->latest->sites.rows[row->site].live.bytes + 1;
    }
}

static void rank_sites(Table *table, size_t needed) {
    const TopView *view = table->view;
    table->rows = must(arena_take(table->arena, view->latest->sites.count, sizeof(Row)));
    Growth since_baseline = {0};
    Growth since_previous = {0};
    growth_compare(&since_baseline, table->arena, view->baseline, view->latest);
    growth_compare(&since_previous, table->arena, view->previous, view->latest);
    must_be_whole(table->arena);
    for (size_t i = 0; i < since_baseline.count; i++) {
        table->rows[since_baseline.sites[i].after].growth = since_baseline.sites[i].bytes;
    }
    for (size_t i = 0; i < since_previous.count; i++) {
        const SiteGrowth *change = &since_previous.sites[i];
        table->rows[change->after].site = change->after;
        table->rows[change->after].rate = per_second(
            view, growth_of_measure(change, view->previous, view->latest, MEASURE_CALLS));
    }
    table->order = shortlist_open(table->arena, needed);
    for (size_t site = 1; site < view->latest->sites.count; site++) {
        if (table->rows[site].site != 0) {
            shortlist_offer(&table->order, sort_key(table, &table->rows[site]), site, (Amount){0});
        }
    }
    shortlist_close(&table->order);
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
              path_format(arena, "calls a second: %s%s%s",
                          figure_count(per_second(view, calls)).text,
                          lack != NULL ? "; no sites: " : "", lack != NULL ? lack : ""));
    draw_line(3, A_REVERSE,
              path_format(arena, ROW_FORMAT "SITE", view->order == ORDER_LIVE ? "*LIVE" : "LIVE",
                          "BLOCKS", view->order == ORDER_GROWTH ? "*GROWTH" : "GROWTH",
                          view->order == ORDER_RATE ? "*CALLS/S" : "CALLS/S"));
}

static void draw_row(const Table *table, const Row *row, int y, bool is_chosen) {
    const Snapshot *snapshot = table->view->latest;
    const SnapshotSite *site = &snapshot->sites.rows[row->site];
    Buffer line = {.arena = table->arena};
    buffer_format(&line, ROW_FORMAT, figure_size(site->live.bytes).text,
                  figure_count(site->live.blocks).text,
                  figure_change(row->growth, figure_size).text, figure_count(row->rate).text);
    headline_append_with_caller(&line, snapshot, site);
    buffer_append_text(&line, " ");
    buffer_append_escaped(&line, snapshot_text(snapshot, site->mark));
    draw_line(y, is_chosen ? A_REVERSE : A_NORMAL, must(line.bytes));
}

static void draw_stack(const Table *table, uint32_t index, int y) {
    const Snapshot *snapshot = table->view->latest;
    const SnapshotSite *site = &snapshot->sites.rows[index];
    Buffer text = {.arena = table->arena};
    buffer_format(&text, "\nsite %016llx\n", (unsigned long long)site->id);
    text_stack(&text, snapshot, site, &(TextStyle){0});
    for (char *rest = text.bytes; rest != NULL && y < LINES - 1; y++) {
        draw_line(y, A_NORMAL, strsep(&rest, "\n"));
    }
}

void top_screen_draw(TopView *view, Namer *namer) {
    Arena arena = {0};
    size_t height = (size_t)MAX((LINES - HEADER_LINES - 1) * 3 / 5, 1);
    Table table = {.arena = &arena, .view = view};
    rank_sites(&table, (size_t)MAX(view->chosen, 0) + height);
    const Ranked *order = table.order.items;
    size_t count = table.order.count;
    view->chosen = MAX(MIN(view->chosen, (long)count - 1), 0);
    size_t first = (size_t)view->chosen / height * height;
    size_t end = MIN(first + height, count);

    bool *wanted = wanted_frames_new(view->latest);
    for (size_t i = first; i < end; i++) {
        wanted_frames_add_site(wanted, view->latest, (uint32_t)order[i].value);
    }
    namer_name(namer, view->latest, wanted);

    erase();
    draw_header(view, &arena);
    for (size_t i = first; i < end; i++) {
        draw_row(&table, &table.rows[order[i].value], HEADER_LINES + (int)(i - first),
                 i == (size_t)view->chosen);
    }
    if (count > 0) {
        draw_stack(&table, (uint32_t)order[view->chosen].value, HEADER_LINES + (int)height);
    }
    draw_line(LINES - 1, A_BOLD,
              "sort by: l live  g growth  r rate    z zero growth    up/down choose    q quit");
    refresh();
    arena_release(&arena);
}
