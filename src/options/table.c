#include "options/table.h"

#include <signal.h>

#include "base/compiler.h"
#include "base/numbers.h"

#define ROW(key, value_name, initial, help, ...)                                                   \
    {{#key, value_name, initial, help}, .field = offsetof(Options, key), __VA_ARGS__}
#define SWITCH(key, initial, help) ROW(key, "on|off", initial, help, .type = OPTION_SWITCH)
#define CHOICE(key, choices, initial, help) ROW(key, choices, initial, help, .type = OPTION_CHOICE)
#define NUMBER(kind, key, value_name, low, high, initial, help)                                    \
    ROW(key, value_name, initial, help, .type = (kind), .least = (low), .most = (high))
#define STORED(kind, key, value_name, help)                                                        \
    ROW(key, value_name, "", help, .type = (kind), .storage = offsetof(Options, storage.key),      \
        .most = sizeof(((Options *)NULL)->storage.key) - 1)
#define TEXT(key, value_name, help) STORED(OPTION_TEXT, key, value_name, help)

static const OptionRow TABLE[] = {
    CHOICE(mode, "debug|fast|watch", "debug",
           "debug checks everything; watch finds leaks with sampled stacks; fast only refuses bad "
           "frees and logs totals"),
    TEXT(log, "PATH", "the log, or stderr; %p is the pid (default: puddle.PROGRAM.PID.log)"),
    TEXT(output, "DIR", "keep each process's ledger and final snapshot in this directory"),
    SWITCH(walls, "on", "put a wall before and after each block"),
    SWITCH(fill, "on", "fill new and freed blocks; off overrides fill_new and fill_freed"),
    SWITCH(fill_new, "on", "fill new blocks with 0xABADFEED"),
    SWITCH(fill_freed, "on", "fill freed blocks with 0xDEADBEEF, and check it before reuse"),
    NUMBER(OPTION_COUNT, depth, "N", 1, DEPTH_LIMIT, "64", "frames kept for each allocation"),
    NUMBER(OPTION_COUNT, keep_sites, "N", 0, 1 << 22, "20000",
           "sites holding no memory whose whole stacks a snapshot keeps; 0 is all"),
    NUMBER(OPTION_SIZE, stack_sample, "SIZE", 64, GIB, "32K",
           "in mode=watch, one block in this many bytes gets a whole stack"),
    NUMBER(OPTION_SIZE, quarantine, "SIZE", 0, 64 * GIB, "1M",
           "freed memory that each thread holds back from reuse; 0 is off"),
    CHOICE(on_error, "continue|abort", "continue", "what to do after logging an error"),
    NUMBER(OPTION_COUNT, exitcode, "STATUS", 0, 255, "off",
           "exit status for a run that would have exited 0, and has findings, a crash or a process "
           "without a verdict"),
    CHOICE(unmeasured, "fail|allow", "fail",
           "whether, with exitcode, a process that gave no verdict fails the run"),
    ROW(budget, "LIMITS", "off", "passing one of these is a finding, such as peak/100M+calls/1M",
        .type = OPTION_BUDGET),
    SWITCH(leaks, "on", "scan for leaks when a process ends"),
    SWITCH(runtimes, "on",
           "in mode=debug, make GLib, CPython and PHP use malloc in place of their pools"),
    SWITCH(loose_pointers, "off", "count unaligned words as possible pointers"),
    SWITCH(annotations, "off",
           "answer the program's client requests to Valgrind, by rewriting them"),
    SWITCH(show_data, "off",
           "show the bytes that an error wrote, and the secrets in command lines"),
    CHOICE(names, "auto|always|never", "auto",
           "when the library starts the puddle command to name frames"),
    STORED(OPTION_PATHS, suppressions, "FILE",
           "hide the findings that match these LeakSanitizer or Valgrind rules; may be repeated"),
    TEXT(only, "PATTERNS", "keep only findings with such a module, function or file; join with +"),
    TEXT(programs, "PATTERNS", "only programs with such a name report; join with +"),
    SWITCH(forks, "on", "forked children report too, before they exec or end"),
    ROW(guard, "CHOICE", "off",
        "put blocks against a guard page: all, or site/ID, size/MIN-MAX, sample/N, nth/N joined "
        "with +",
        .type = OPTION_BLOCKS),
    CHOICE(guard_side, "end|start", "end", "the end of a block that touches its guard page"),
    NUMBER(OPTION_ALIGNMENT, guard_align, "1|2|4|8|16", 1, 16, "16",
           "alignment of blocks guarded at their end; less leaves less slack before the page"),
    ROW(fail, "CHOICE", "off",
        "make allocations fail: all, or site/ID, size/MIN-MAX, sample/N, nth/N joined with +",
        .type = OPTION_BLOCKS),
    NUMBER(OPTION_SIZE, heap_limit, "SIZE", 0, 65536 * GIB, "off",
           "make an allocation fail if it would take a process's live bytes past this"),
    NUMBER(OPTION_SIGNAL, snapshot_signal, "SIGNAL", 0, NSIG - 1, "off",
           "save a snapshot on this signal, such as USR2"),
    NUMBER(OPTION_INTERVAL, snapshot_interval, "TIME", 0, 24 * (3600 * SECOND), "off",
           "save a snapshot this often, such as 500ms, 10s or 5m"),
    NUMBER(OPTION_SIZE, snapshot_growth, "SIZE", 0, 1024 * GIB, "off",
           "save a snapshot each time the heap has grown by this much more"),
    NUMBER(OPTION_COUNT, snapshot_keep, "N", 1, 9999, "16",
           "how many of its latest snapshots a process keeps"),
    SWITCH(snapshot_scan, "off", "include a leak scan and a wall check in those snapshots"),
};

const OptionRow *option_row(size_t index) {
    return index < COUNT_OF(TABLE) ? &TABLE[index] : NULL;
}

const OptionInfo *options_info(size_t index) {
    return index < COUNT_OF(TABLE) ? &TABLE[index].info : NULL;
}
