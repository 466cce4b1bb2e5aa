// `puddle top`: looks at a running process again and again, and takes the user's keys.
#include <curses.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/commands/commands.h"
#include "cli/commands/flags.h"
#include "cli/commands/live_names.h"
#include "cli/records/live.h"
#include "cli/views/top_screen.h"
#include "os/clock.h"

#define PAGE_ROWS 10

// The view holds up to three snapshots while a fourth is read.
#define ARENA_COUNT 4

typedef struct {
    const char *operand;
    LiveTree tree;
    uint64_t interval;
    Namer namer;
    TopView view;
    Arena arenas[ARENA_COUNT];
} Top;

static error_t parse_flag(int key, char *value, struct argp_state *state) {
    Top *top = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &top->namer;
        return 0;
    case 'i':
        top->interval = flag_interval(state, value);
        return 0;
    default:
        return take_operands(key, value, state, &top->operand, 1);
    }
}

static const struct argp *parser(void) {
    static const struct argp_option flags[] = {
        {"interval", 'i', "TIME", .doc = "between two looks (default: 1s)"}, {0}};
    static const struct argp_child children[] = {{.argp = &SYMBOLS_FLAGS}, {0}};
    static const struct argp argp = {
        flags, parse_flag, "PID",
        "Watch the sites of a process that has Puddle loaded, and of its descendants. The keys l, "
        "g, r and m sort by live bytes, growth, rate of calls and mapped bytes; z counts growth "
        "from now; the arrows choose a site; q quits.",
        .children = children};
    return &argp;
}

static Arena *unused_arena(Top *top) {
    const TopView *view = &top->view;
    Arena *arena = top->arenas;
    while (view->latest != NULL &&
           (arena == view->latest->arena || arena == view->previous->arena ||
            arena == view->baseline->arena)) {
        arena++;
    }
    arena_release(arena);
    return arena;
}

static void look(Top *top) {
    TopView *view = &top->view;
    Snapshot *fresh = live_look(unused_arena(top), &top->tree, 0, LIVE_PATIENCE);
    view->has_ended = fresh == NULL;
    if (fresh == NULL) {
        return;
    }
    // After an exec there is a new heap, and nothing to compare it with.
    if (view->latest == NULL || view->latest->process.started_at != fresh->process.started_at) {
        view->baseline = view->latest = fresh;
    }
    view->previous = view->latest;
    view->latest = fresh;
    view->is_latest_named = false;
}

static void sort_by(TopView *view, TopOrder order) {
    view->order = order;
    view->chosen = 0;
}

// False to quit.
static bool take_key(TopView *view, int key) {
    switch (key) {
    case 'l':
        sort_by(view, ORDER_LIVE);
        break;
    case 'g':
        sort_by(view, ORDER_GROWTH);
        break;
    case 'r':
        sort_by(view, ORDER_RATE);
        break;
    case 'm':
        sort_by(view, ORDER_MAPPED);
        break;
    case 'z':
        view->baseline = view->latest;
        break;
    case KEY_UP:
    case 'k':
        view->chosen--;
        break;
    case KEY_DOWN:
    case 'j':
        view->chosen++;
        break;
    case KEY_PPAGE:
        view->chosen -= PAGE_ROWS;
        break;
    case KEY_NPAGE:
        view->chosen += PAGE_ROWS;
        break;
    default:
        break;
    }
    return key != 'q';
}

static void watch(Top *top) {
    uint64_t due = clock_monotonic() + top->interval;
    int key = ERR;
    // A terminal that has hung up stops being one, and would answer every wait at once.
    while (take_key(&top->view, key) && isatty(STDIN_FILENO)) {
        if (clock_monotonic() >= due) {
            look(top);
            due = clock_monotonic() + top->interval;
        }
        top_screen_draw(&top->view, &top->namer);
        uint64_t now = clock_monotonic();
        timeout(now < due ? (int)MIN((due - now) / MILLISECOND + 1, INT_MAX) : 0);
        key = getch();
    }
}

static int top_main(int argc, char **argv) {
    Arena arena = {0};
    Top top = {.interval = SECOND, .namer = {.arena = &arena, .search.is_quick = true}};
    argp_parse(parser(), argc, argv, 0, NULL, &top);
    top.tree = live_choose(top.operand);
    namer_follow_process(&top.namer, top.tree.pid);
    look(&top);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        die("top needs a terminal; in a script, use `puddle snapshot` and `puddle diff`");
    }
    progress_disable();
    setlocale(LC_CTYPE, "");
    initscr();
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    watch(&top);
    endwin();
    namer_close(&top.namer);
    return EXIT_SUCCESS;
}

const Command TOP_COMMAND = {"top", "watch a running process's sites", parser, top_main};
