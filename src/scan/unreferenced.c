#include "scan/unreferenced.h"

#include "os/system_call.h"
#include "scan/reading.h"
#include "snapshot/measure.h"

#define WORD sizeof(uintptr_t)

// Neighbouring parts of one reservation, to which the program needs only one pointer.
typedef struct Region {
    Range range;
    bool is_reached;
    struct Region *next_unread;
} Region;

typedef struct {
    const AddressSpace *space;
    uintptr_t address_bits;
    Region *regions; // in ascending order
    size_t count;
    size_t unreached;
    Region *unread;
    Range bounds; // of the regions that were unreached at the last look
    Range barren; // around the last word that was looked up: no unreached region lies in it
} Search;

// The first region that ends above `address`, or the place past the last.
static Region *region_after(const Search *search, uintptr_t address) {
    Region *low = search->regions;
    for (size_t count = search->count; count != 0;) {
        size_t half = count / 2;
        bool is_below = low[half].range.end <= address;
        low += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return low;
}

SLOW_PATH static void look_up(Search *search, uintptr_t address) {
    Region *region = region_after(search, address);
    if (address < region->range.start) {
        search->barren = (Range){region[-1].range.end, region->range.start};
        return;
    }
    search->barren = region->range;
    if (!region->is_reached) {
        region->is_reached = true;
        region->next_unread = search->unread;
        search->unread = region;
        search->unreached--;
    }
}

// Any pointer into a mapping counts, whatever tag it has.
static void read_words(Range words, void *context) {
    Search *search = context;
    const Range bounds = search->bounds;
    const uintptr_t address_bits = search->address_bits;
    for (uintptr_t at = round_up(words.start, WORD); at + WORD <= words.end; at += WORD) {
        uintptr_t address = *(const uintptr_t *)at & address_bits;
        if (range_holds(bounds, address) && !range_holds(search->barren, address)) {
            look_up(search, address);
        }
    }
}

// A region's own words count only once it is reached.
static void read_root(Range words, void *context) {
    Search *search = context;
    const Region *past = search->regions + search->count;
    for (const Region *region = region_after(search, words.start);
         search->unreached != 0 && words.start < words.end; region++) {
        Range skipped = region < past ? region->range : (Range){words.end, words.end};
        read_words((Range){words.start, MIN(words.end, skipped.start)}, search);
        words.start = skipped.end;
    }
}

// As in the leak scan, a file's pages that cannot be written hold no pointers.
static void read_reached_regions(Search *search) {
    const AddressSpace *space = search->space;
    while (search->unread != NULL && search->unreached != 0) {
        Range rest = search->unread->range;
        search->unread = search->unread->next_unread;
        for (const Mapping *mapping;
             (mapping = address_space_after(space, rest.start)) != NULL && rest.start < rest.end;
             rest.start = mapping->range.end) {
            if (mapping->writable || mapping->anonymous) {
                reading_each_part(space, (Range){rest.start, MIN(rest.end, mapping->range.end)},
                                  read_words, search);
            }
        }
    }
}

static void narrow_bounds(Search *search) {
    search->bounds = (Range){0};
    for (const Region *region = search->regions; region < search->regions + search->count;
         region++) {
        if (!region->is_reached) {
            search->bounds.start =
                search->bounds.end != 0 ? search->bounds.start : region->range.start;
            search->bounds.end = region->range.end;
        }
    }
}

static void read_kept_blocks(Search *search, const Scanner *scanner) {
    const size_t sparse_size = 64 * KIB;
    size_t cursor = 0;
    for (Puddle *puddle; search->unreached != 0 && (puddle = puddles_next(&cursor)) != NULL;) {
        for (size_t index = puddle_used_count(puddle); index-- > 0;) {
            Block block = block_at(puddle, index);
            Record record = block_record(block);
            if (!record_is_live(record) || reach_leak_kind(puddle->reach[index]) < LEAK_POSSIBLE) {
                continue;
            }
            size_t size = MIN(block_size(block, record), block_capacity(block));
            Range words = {(uintptr_t)block.start, (uintptr_t)block.start + size};
            if (size >= sparse_size || scanner->has_closed_pages) {
                reading_each_part(search->space, words, read_words, search);
            } else {
                read_words(words, search);
            }
        }
    }
}

// Inherited mappings are left out, and so are read as roots.
static void make_regions(Search *search, const MappedRange *list, size_t count) {
    for (const MappedRange *mapped = list; mapped < list + count; mapped++) {
        if (mapped->is_inherited) {
            continue;
        }
        bool joins = mapped != list && mapped->is_part && mapped[-1].is_part &&
                     !mapped[-1].is_inherited && mapped[-1].range.end == mapped->range.start;
        if (!joins) {
            search->regions[search->count++].range.start = mapped->range.start;
        }
        search->regions[search->count - 1].range.end = mapped->range.end;
    }
    search->unreached = search->count;
}

static void count_unreached(const Search *search, Capture *capture, const MappedRange *list,
                            size_t count) {
    SnapshotProcess *process = &capture->snapshot->process;
    for (const MappedRange *mapped = list; mapped < list + count; mapped++) {
        if (mapped->is_inherited || region_after(search, mapped->range.start)->is_reached) {
            continue;
        }
        Amount amount = {mapped->range.end - mapped->range.start, 1};
        amount_add(&process->mappings.unreferenced, amount);
        SnapshotMappings *of_site = capture_mappings_of(capture, mapped->counted_in);
        if (of_site != NULL) {
            amount_add(&of_site->unreferenced, amount);
        }
    }
    process->mappings_known |= KNOWS_UNREFERENCED;
}

void unreferenced_find(const MappedRange *list, size_t count, const Scanner *scanner,
                       Capture *capture, const World *world, const Viewpoint *viewpoint, int self) {
    Arena *arena = capture->snapshot->arena;
    Search search = {.space = scanner->space, .address_bits = scanner->address_bits};
    search.regions = count != 0 ? arena_take(arena, count, sizeof(Region)) : NULL;
    if (search.regions == NULL) {
        return;
    }
    make_regions(&search, list, count);
    narrow_bounds(&search);

    // The kernel knows where the break is, so what lies below it is never out of reach.
    uintptr_t below_break = (uintptr_t)SYSTEM_CALL(SYS_brk, 0) - 1;
    read_words((Range){(uintptr_t)&below_break, (uintptr_t)(&below_break + 1)}, &search);
    if (!roots_each(scanner->space, world, viewpoint, self, arena, read_root, &search)) {
        return;
    }
    narrow_bounds(&search);
    read_kept_blocks(&search, scanner);
    narrow_bounds(&search);
    read_reached_regions(&search);
    count_unreached(&search, capture, list, count);
}
