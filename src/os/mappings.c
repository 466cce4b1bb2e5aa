#include "os/mappings.h"

#include <string.h>
#include <sys/ioctl.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "base/parse.h"
#include "os/files.h"
#include "os/system_call.h"

// /proc/self shows nothing once the main thread has ended.
#define MAPS_PATH "/proc/thread-self/maps"
#define PAGE_MAP_PATH "/proc/thread-self/pagemap"

static KeptFile kept_maps;
static KeptFile kept_page_map;

static void keep(KeptFile *kept, const char *path) {
    int descriptor = file_open(path, O_RDONLY);
    kept_file_hold(kept, descriptor);
    file_close(descriptor);
}

void address_space_keep(void) {
    keep(&kept_maps, MAPS_PATH);
    keep(&kept_page_map, PAGE_MAP_PATH);
}

void address_space_drop_kept(void) {
    kept_file_drop(&kept_maps);
    kept_file_drop(&kept_page_map);
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// start-end permissions offset major:minor inode name
static Mapping parse_mapping(const char *line) {
    Mapping mapping = {0};
    mapping.range.start = parse_field(&line, 16);
    mapping.range.end = parse_field(&line, 16);
    mapping.readable = line[0] == 'r';
    mapping.writable = line[1] == 'w';
    mapping.shared = line[3] == 's';
    line += sizeof "rwxp";
    for (int field = 0; field < 3; field++) {
        parse_field(&line, 16);
    }
    bool has_inode = parse_field(&line, 10) != 0;
    const char *name = line + strspn(line, " ");
    mapping.anonymous = !has_inode;
    mapping.device = starts_with(name, "[v") || starts_with(name, "anon_inode:") ||
                     starts_with(name, "/sys/") ||
                     (starts_with(name, "/dev/") && !starts_with(name, "/dev/zero") &&
                      !starts_with(name, "/dev/shm/"));
    return mapping;
}

static char *read_maps(Arena *arena) {
    size_t size;
    int descriptor = file_open(MAPS_PATH, O_RDONLY);
    char *text = file_read_all(descriptor >= 0 ? descriptor : kept_file_descriptor(&kept_maps),
                               arena, &size);
    file_close(descriptor);
    return size != 0 ? text : NULL;
}

void address_space_open(AddressSpace *space, Arena *arena) {
    *space = (AddressSpace){.page_map = file_open(PAGE_MAP_PATH, O_RDONLY)};
    if (space->page_map < 0) {
        space->page_map = kept_file_descriptor(&kept_page_map);
        space->page_map_is_kept = true;
    }
    char *text = read_maps(arena);
    if (text == NULL) {
        return;
    }
    size_t lines = 0;
    for (const char *end = text; (end = strchr(end, '\n')) != NULL; end++) {
        lines++;
    }
    space->list = arena_take(arena, lines, sizeof *space->list);
    for (; space->list != NULL && space->count < lines; text = strchr(text, '\n') + 1) {
        space->list[space->count++] = parse_mapping(text);
    }
}

void address_space_close(AddressSpace *space) {
    if (!space->page_map_is_kept) {
        file_close(space->page_map);
    }
    space->page_map = -1;
}

const Mapping *address_space_after(const AddressSpace *space, uintptr_t address) {
    size_t low = 0;
    size_t high = space->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->list[middle].range.end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < space->count ? &space->list[low] : NULL;
}

// A query over `rest`, which shrinks as parts are answered so that a slower way can take over.
typedef struct {
    int page_map;
    Range rest;
    void (*visit)(Range run, void *context);
    void *context;
} TouchedQuery;

static void answer(const TouchedQuery *query, uintptr_t start, uintptr_t end) {
    Range run = {MAX(start, query->rest.start), MIN(end, query->rest.end)};
    if (run.start < run.end) {
        query->visit(run, query->context);
    }
}

// PAGEMAP_SCAN, from Linux 6.7 and so missing from older headers. It skips empty page tables whole.
typedef struct {
    uint64_t size, flags, start, end, walk_end, regions, region_limit, page_limit;
    uint64_t inverted, required, any_of, returned;
} PageScan;

typedef struct {
    uint64_t start, end, categories;
} PageRegion;

#define PAGE_SCAN_REQUEST _IOWR('f', 16, PageScan)
#define PAGE_SCAN_PRESENT (1U << 3)
#define PAGE_SCAN_SWAPPED (1U << 4)
#define PAGE_SCAN_ZERO_PAGE (1U << 5)

static void scan_page_tables(TouchedQuery *query) {
    PageRegion regions[64] = {0};
    while (query->rest.start < query->rest.end) {
        PageScan scan = {.size = sizeof scan,
                         .start = round_down(query->rest.start, page_size()),
                         .end = round_up(query->rest.end, page_size()),
                         .regions = (uintptr_t)regions,
                         .region_limit = COUNT_OF(regions),
                         .inverted = PAGE_SCAN_ZERO_PAGE,
                         .required = PAGE_SCAN_ZERO_PAGE,
                         .any_of = PAGE_SCAN_PRESENT | PAGE_SCAN_SWAPPED};
        long count = SYSTEM_CALL(SYS_ioctl, query->page_map, PAGE_SCAN_REQUEST, &scan);
        if (count < 0 || scan.walk_end <= query->rest.start) {
            return;
        }
        for (long i = 0; i < count; i++) {
            answer(query, regions[i].start, regions[i].end);
        }
        query->rest.start = scan.walk_end;
    }
}

static void read_page_entries(TouchedQuery *query) {
    const uint64_t present_or_swapped = (uint64_t)3 << 62;
    uint64_t entries[1024] = {0};
    size_t page = page_size();
    while (query->rest.start < query->rest.end) {
        size_t first = query->rest.start / page;
        size_t wanted = MIN(COUNT_OF(entries), round_up(query->rest.end, page) / page - first);
        long size = SYSTEM_CALL(SYS_pread64, query->page_map, entries, wanted * sizeof *entries,
                                first * sizeof *entries);
        if (size != (long)(wanted * sizeof *entries)) {
            return;
        }
        for (size_t i = 0; i < wanted; i++) {
            if ((entries[i] & present_or_swapped) != 0) {
                answer(query, (first + i) * page, (first + i + 1) * page);
            }
        }
        query->rest.start = (first + wanted) * page;
    }
}

void address_space_each_touched(const AddressSpace *space, Range range,
                                void (*visit)(Range run, void *context), void *context) {
    TouchedQuery query = {space->page_map, range, visit, context};
    if (space->page_map >= 0) {
        scan_page_tables(&query);
        read_page_entries(&query);
    }
    answer(&query, query.rest.start, query.rest.end);
}
