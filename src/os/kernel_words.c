#include "os/kernel_words.h"

#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "os/directory.h"
#include "os/files.h"

typedef struct {
    Arena *arena;
    void (*visit)(uintptr_t word, void *context);
    void *context;
} Search;

// Visits the hexadecimal number that follows each `label` in a file, after the next `separator`.
static void search_file(const Search *search, const char *path, const char *label, char separator) {
    size_t size;
    int descriptor = file_open(path, O_RDONLY);
    const char *text = file_read_all(descriptor, search->arena, &size);
    file_close(descriptor);
    while (text != NULL && (text = strstr(text, label)) != NULL &&
           (text = strchr(text, separator)) != NULL) {
        text += 1 + strspn(text + 1, " ");
        search->visit(parse_field(&text, 16), search->context);
    }
}

// tfd:        5 events:       19 data:     7f2c41e00410  pos:0 ino:2f3a sdev:e
static void search_if_epoll(int descriptor, void *search) {
    char path[64];
    char target[32];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", descriptor);
    if (file_read_link(path, target, sizeof target) &&
        strcmp(target, "anon_inode:[eventpoll]") == 0) {
        snprintf(path, sizeof path, "/proc/thread-self/fdinfo/%d", descriptor);
        search_file(search, path, "data", ':');
    }
}

// The kernel does not show its pending requests, but each stays in the queue until its entry is
// used again. A mapping may be longer than its queue.
static void search_queue(const Search *search, Range queue) {
    for (uintptr_t at = queue.start; at < queue.end; at += sizeof at) {
        if (at % SMALLEST_PAGE_SIZE == 0 && !pages_readable(at)) {
            return;
        }
        search->visit(*(const uintptr_t *)at, search->context);
    }
}

void kernel_words_each(const AddressSpace *space, Arena *arena,
                       void (*visit)(uintptr_t word, void *context), void *context) {
    Search search = {arena, visit, context};
    directory_each_number("/proc/thread-self/fd", search_if_epoll, &search);
    // signal: 14/00007f2c41e00410
    search_file(&search, "/proc/self/timers", "signal:", '/');
    for (size_t i = 0; i < space->count; i++) {
        if (space->list[i].io_uring) {
            search_queue(&search, space->list[i].range);
        }
    }
}
