#include "scan/items.h"

#include "core/item_table.h"
#include "scan/reach.h"

// The rows of one depth that are yet to be taken.
typedef struct {
    Ranked *next;
    size_t count;
} Rows;

typedef struct {
    ScannedItems *items;
    const AddressSpace *space;
    uint32_t open;         // the innermost item that the last piece lies in
    uintptr_t probed_page; // the last that proved readable
} Listing;

static const RangeRow *take_earliest(Rows depths[ITEM_DEPTHS]) {
    Rows *earliest = NULL;
    for (Rows *rows = depths; rows < depths + ITEM_DEPTHS; rows++) {
        if (rows->count != 0 && (earliest == NULL || rows->next->key < earliest->next->key)) {
            earliest = rows;
        }
    }
    if (earliest == NULL) {
        return NULL;
    }
    earliest->count--;
    return ranges_listed_row(earliest->next++);
}

static void begin_piece(ScannedItems *items, uintptr_t start, uint32_t item) {
    const Ranked *last = &items->pieces[items->piece_count - 1];
    if (start <= last->key) {
        start = last->key;
        items->piece_count--;
    }
    items->pieces[items->piece_count++] = (Ranked){start, item};
}

static void close_items_before(Listing *listing, uintptr_t address) {
    while (listing->open != 0) {
        const ScannedItem *item = &listing->items->list[listing->open];
        uintptr_t end = item_extent(item->start, item->size).end;
        if (end > address) {
            return;
        }
        listing->open = item->container;
        begin_piece(listing->items, end, listing->open);
    }
}

// Asking the kernel once for each page, in order, is far cheaper than once for each item.
static bool can_be_read_whole(Listing *listing, const Mapping *mapping, Range range) {
    if (!mapping->readable || mapping->device || range.end > mapping->range.end ||
        range.end - range.start > SMALLEST_PAGE_SIZE) {
        return false;
    }
    for (uintptr_t page = round_down(range.start, SMALLEST_PAGE_SIZE); page < range.end;
         page += SMALLEST_PAGE_SIZE) {
        if (page != listing->probed_page && !pages_readable(page)) {
            return false;
        }
        listing->probed_page = page;
    }
    return true;
}

static void add_item(Listing *listing, RangeRow row) {
    ScannedItems *items = listing->items;
    // The loader, or a bare system call, may have unmapped the pool unseen.
    const Mapping *mapping = address_space_after(listing->space, row.start);
    if (mapping == NULL || mapping->range.start > row.start) {
        return;
    }
    close_items_before(listing, row.start);
    bool is_live = item_is_live(&row);
    uint32_t number = (uint32_t)items->count++;
    items->list[number] = (ScannedItem){
        .start = row.start,
        .size = row.size,
        .container = listing->open,
        .is_released = !is_live,
        .is_ignored = (row.extra & ITEM_IS_IGNORED) != 0,
        .can_be_read_whole = is_live && can_be_read_whole(listing, mapping, range_of_row(&row))};
    if (is_live) {
        Record tally = (Record)item_tally_or_release_site(&row) << RECORD_TALLY_SHIFT;
        ((Record *)items->puddle.records)[number] = record_of_state(SLOT_FROM_MALLOC) | tally;
        items->puddle.reach[number] = REACH_UNREACHED;
    }
    listing->open = number;
    begin_piece(items, row.start, number);
}

bool scanned_items_start(ScannedItems *items, const AddressSpace *space, Arena *arena) {
    *items = (ScannedItems){};
    if (LOAD_RELAXED(item_tables[0].count) == 0) {
        return true;
    }
    Rows depths[ITEM_DEPTHS];
    size_t total = 1;
    for (size_t depth = 0; depth < ITEM_DEPTHS; depth++) {
        depths[depth].next = ranges_list(&item_tables[depth], arena, &depths[depth].count);
        if (depths[depth].next == NULL) {
            return false;
        }
        total += depths[depth].count;
    }
    items->list = arena_take(arena, total, sizeof *items->list);
    items->pieces = arena_take(arena, 2 * total, sizeof *items->pieces);
    items->puddle = (Puddle){.pool = &items->pool,
                             .records = arena_take(arena, total, sizeof(Record)),
                             .reach = arena_take(arena, total, 1),
                             .is_scanned = true};
    if (items->list == NULL || items->pieces == NULL || items->puddle.records == NULL ||
        items->puddle.reach == NULL) {
        return false;
    }
    items->count = items->piece_count = 1;
    Listing listing = {.items = items, .space = space};
    for (const RangeRow *row; (row = take_earliest(depths)) != NULL;) {
        add_item(&listing, *row);
    }
    close_items_before(&listing, UINTPTR_MAX);
    items->puddle.carved = (uint32_t)items->count;
    return true;
}

uint32_t scanned_items_find(const ScannedItems *items, uintptr_t address) {
    uint32_t number = items->count != 0 ? (uint32_t)scanned_items_piece(items, address)->value : 0;
    return number != 0 && items->list[number].is_released ? items->list[number].container : number;
}

size_t scanned_items_bytes_in(const ScannedItems *items, Range range, uint32_t container) {
    size_t bytes = 0;
    uint32_t last = 0;
    const Ranked *past = items->pieces + items->piece_count;
    for (const Ranked *piece = scanned_items_piece(items, range.start);
         piece < past && piece->key < range.end; piece++) {
        uint32_t number = (uint32_t)piece->value;
        while (number > container && items->list[number].container != container) {
            number = items->list[number].container;
        }
        if (number > container && number != last && !items->list[number].is_released) {
            bytes += items->list[number].size;
            last = number;
        }
    }
    return MIN(bytes, range.end - range.start);
}

void scanned_items_spare_containers(const ScannedItems *items) {
    for (size_t number = 1; number < items->count; number++) {
        const ScannedItem *item = &items->list[number];
        const Puddle *puddle = item->container != 0 ? &items->puddle : hash_find(item->start, NULL);
        size_t index = item->container;
        if (!item->is_released && puddle != NULL &&
            (index != 0 || puddle_slot_containing(puddle, item->start, &index)) &&
            puddle->reach[index] != REACH_NOT_LIVE) {
            puddle->reach[index] = REACH_REACHABLE;
        }
    }
}
