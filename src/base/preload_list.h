// The list of libraries in LD_PRELOAD, split as the loader splits it.
#pragma once

#include <string.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define PRELOAD_ENTRY PRELOAD_VARIABLE "="
#define PRELOAD_SEPARATORS " :"

// Where one library lies in a list. It starts out zeroed.
typedef struct {
    size_t start;
    size_t end;
} PreloadItem;

// Moves `*item` on to the next library. False if there is none.
static inline bool preload_list_next(const char *list, PreloadItem *item) {
    item->start = item->end + strspn(list + item->end, PRELOAD_SEPARATORS);
    item->end = item->start + strcspn(list + item->start, PRELOAD_SEPARATORS);
    return item->start != item->end;
}

// True if the library's path is `name`, or ends in a slash and `name`.
static inline bool preload_item_is_named(const char *list, PreloadItem item, const char *name) {
    size_t length = strlen(name);
    if (item.end - item.start < length) {
        return false;
    }
    size_t tail = item.end - length;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the byte before the tail is in the item
    return memcmp(list + tail, name, length) == 0 && (tail == item.start || list[tail - 1] == '/');
}

// Moves `*item` on to the next library that is so named. False if there is none.
static inline bool preload_list_find(const char *list, const char *name, PreloadItem *item) {
    while (preload_list_next(list, item)) {
        if (preload_item_is_named(list, *item, name)) {
            return true;
        }
    }
    return false;
}
