#include "snapshot/shortlist.h"

// Candidates gather in twice the room and are cut back when it is full, so that the cost for each
// stays logarithmic however long a list the user asks for.
Shortlist shortlist_open(Arena *arena, size_t limit) {
    Ranked *items = limit != 0 ? arena_take(arena, limit, 2 * sizeof *items) : NULL;
    return (Shortlist){.items = items, .limit = limit, .floor = items != NULL ? 0 : UINT64_MAX};
}

void shortlist_keep(Shortlist *list, Ranked item) {
    list->items[list->count++] = item;
    if (list->count == 2 * list->limit) {
        shortlist_close(list);
    }
}

void shortlist_close(Shortlist *list) {
    sort_descending(list->items, list->count);
    if (list->count > list->limit) {
        list->count = list->limit;
        list->floor = list->items[list->count - 1].key;
    }
}
