#include "os/thread_list.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/parse.h"
#include "os/directory.h"
#include "os/emulator.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signal_stack.h"

#define STATUS_LIMIT (16 * KIB) // a long list of groups comes before the ids
#define FIELDS_BEFORE_FLAGS 6   // in stat, from the state on
#define IO_WORKER 0x10          // PF_IO_WORKER
#define USER_WORKER 0x4000      // PF_USER_WORKER

static bool read_task_file(const ThreadList *list, int listed_id, const char *name, char *text,
                           size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", list->listed_process, listed_id, name);
    text[0] = '\0';
    return !list->lacks_proc && file_read_start(path, text, capacity);
}

// The last number on the line of a status file that begins with `label`, or 0.
static int last_number(const char *status, const char *label) {
    const char *cursor = strstr(status, label);
    int number = 0;
    for (cursor = cursor != NULL ? cursor + strlen(label) : ""; *cursor >= '0' && *cursor <= '9';) {
        number = (int)parse_field(&cursor, 10);
    }
    return number;
}

// A helper process reports in the name of its parent.
static void find_process(ThreadList *list) {
    char status[STATUS_LIMIT];
    // A /proc from an unrelated pid namespace has no "self".
    list->lacks_proc = !file_read_start("/proc/self/status", status, sizeof status);
    int own_id = last_number(status, "\nNSpid:\t");
    list->is_foreign = own_id != 0 && own_id != last_number(status, "\nPid:\t");
    if (list->is_foreign) {
        list->listed_process =
            last_number(status, process_owns_memory() ? "\nPid:\t" : "\nPPid:\t");
    }
}

typedef struct {
    ThreadList *list;
    Arena *arena;
    bool is_whole;
} Listing;

static void add_thread(int listed_id, void *context) {
    Listing *listing = context;
    ThreadList *list = listing->list;
    int *ids =
        arena_grow(listing->arena, list->listed_ids, &list->capacity, list->count + 1, sizeof *ids);
    listing->is_whole &= ids != NULL;
    if (ids != NULL) {
        list->listed_ids = ids;
        ids[list->count++] = listed_id;
    }
}

// A thread that has gone may still have a loan, and its id a new owner.
static void add_thread_once(int id, void *context) {
    const ThreadList *list = ((const Listing *)context)->list;
    for (size_t i = 0; i < list->count; i++) {
        if (list->listed_ids[i] == id) {
            return;
        }
    }
    add_thread(id, context);
}

bool thread_list_read(ThreadList *list, Arena *arena) {
    if (list->capacity == 0) {
        find_process(list);
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", list->listed_process);
    Listing listing = {list, arena, true};
    list->count = 0;
    if (list->lacks_proc || !directory_each_number(path, add_thread, &listing)) {
        list->lacks_proc = !list->is_foreign;
        list->count = 0;
        add_thread(list->listed_process, &listing);
        signal_stack_each_borrower(add_thread_once, &listing);
        return list->lacks_proc && listing.is_whole;
    }
    if (list->count > 1 && kernel_traits()->has_extra_thread) {
        list->listed_ids[1] = list->listed_ids[--list->count];
    }
    return listing.is_whole;
}

int thread_list_id(const ThreadList *list, int listed_id) {
    if (!list->is_foreign) {
        return listed_id;
    }
    char status[STATUS_LIMIT];
    read_task_file(list, listed_id, "status", status, sizeof status);
    return last_number(status, "\nNSpid:\t");
}

TaskState thread_list_state(const ThreadList *list, int listed_id) {
    char text[256];
    read_task_file(list, listed_id, "stat", text, sizeof text);
    const char *cursor = strrchr(text, ')');
    if (cursor == NULL || cursor[1] == '\0') {
        return TASK_UNKNOWN;
    }
    if (cursor[2] == 'Z' || cursor[2] == 'X') {
        return TASK_ENDED;
    }
    for (int spaces = 0; *cursor != '\0' && spaces <= FIELDS_BEFORE_FLAGS; cursor++) {
        spaces += *cursor == ' ';
    }
    bool is_worker = (parse_field(&cursor, 10) & (IO_WORKER | USER_WORKER)) != 0;
    return is_worker ? TASK_KERNELS_OWN : TASK_LIVE;
}

static uint64_t parse_word(const char **cursor) {
    parse_field(cursor, 16); // the "0x"
    return parse_field(cursor, 16);
}

CallSighting thread_list_call(const ThreadList *list, int listed_id) {
    char text[256];
    read_task_file(list, listed_id, "syscall", text, sizeof text);
    if (text[0] < '0' || text[0] > '9') {
        return (CallSighting){0};
    }
    const char *cursor = text;
    KernelCall call = {.number = (long)parse_field(&cursor, 10)};
    for (size_t i = 0; i < CALL_ARGUMENT_COUNT; i++) {
        call.arguments[i] = (long)parse_word(&cursor);
    }
    call.sp = parse_word(&cursor);
    call.pc = parse_word(&cursor);
    return signal_frame_sighting_of(call);
}
