#include "os/mappings.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "base/parse.h"
#include "base/vocabulary.h"
#include "os/emulator.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system_call.h"

#define PAGE_MAP_PATH "/proc/thread-self/pagemap"

// In a shared mapping of up to this size, pages that this process has no entry for are read too.
#define SHARED_READING_LIMIT (64 * MIB)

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
#define PAGE_SCAN_GUARD (1U << 8) // from Linux 6.15

#define ENTRY_PRESENT ((uint64_t)1 << 63) // in the page map
#define ENTRY_SWAPPED ((uint64_t)1 << 62)

// Visits the runs of pages in `*rest` that `scan` selects, and shrinks it as far as that worked.
static void scan_page_tables(int page_map, PageScan scan, Range *rest,
                             void (*visit)(const PageRegion *region, void *context),
                             void *context) {
    PageRegion regions[64] = {0};
    scan.size = sizeof scan;
    scan.regions = (uintptr_t)regions;
    scan.region_limit = COUNT_OF(regions);
    scan.end = round_up(rest->end, page_size());
    while (page_map >= 0 && rest->start < rest->end) {
        scan.start = round_down(rest->start, page_size());
        long count = SYSTEM_CALL(SYS_ioctl, page_map, PAGE_SCAN_REQUEST, &scan);
        if (count < 0 || scan.walk_end <= rest->start) {
            return;
        }
        for (long i = 0; i < count; i++) {
            visit(&regions[i], context);
        }
        rest->start = scan.walk_end;
    }
}

static KeptFile kept_maps;
static KeptFile kept_page_map;

static void keep(KeptFile *kept, const char *path) {
    int descriptor = file_open(path, O_RDONLY);
    kept_file_hold(kept, descriptor);
    file_close(descriptor);
}

void address_space_keep(void) {
    keep(&kept_maps, kernel_traits()->maps_path);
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
    mapping.executable = line[2] == 'x';
    mapping.shared = line[3] == 's';
    line += sizeof "rwxp";
    parse_field(&line, 16);
    mapping.on_disk = parse_field(&line, 16) != 0;
    parse_field(&line, 16);
    bool has_inode = parse_field(&line, 10) != 0;
    const char *name = line + strspn(line, " ");
    mapping.anonymous = !has_inode;
    mapping.io_uring = starts_with(name, "anon_inode:[io_uring]");
    mapping.device = starts_with(name, "[v") || starts_with(name, "anon_inode:") ||
                     starts_with(name, "/sys/") ||
                     (starts_with(name, "/dev/") && !starts_with(name, "/dev/zero") &&
                      !starts_with(name, "/dev/shm/"));
    return mapping;
}

static char *read_maps(Arena *arena) {
    if (!kernel_traits()->shows_own_pages) {
        return NULL;
    }
    size_t size;
    int descriptor = file_open(kernel_traits()->maps_path, O_RDONLY);
    char *text = file_read_all(descriptor >= 0 ? descriptor : kept_file_descriptor(&kept_maps),
                               arena, &size);
    file_close(descriptor);
    return size != 0 ? text : NULL;
}

// A figure of /proc that is written as "Label:   12 kB"; UNMEASURED if it cannot be read.
static uint64_t read_figure(const char *path, const char *label) {
    char text[4096];
    const char *cursor = file_read_start(path, text, sizeof text) ? strstr(text, label) : NULL;
    if (cursor == NULL) {
        return UNMEASURED;
    }
    cursor += strlen(label);
    cursor += strspn(cursor, " \t");
    return parse_field(&cursor, 10);
}

static bool system_has_swapped(void) {
    uint64_t total = read_figure("/proc/meminfo", "SwapTotal:");
    return total == UNMEASURED ||
           (total != 0 && total != read_figure("/proc/meminfo", "SwapFree:"));
}

typedef struct {
    Arena *arena;
    Range *list;
    size_t count;
    size_t capacity;
    bool is_cut;
} Guards;

static void add_guard(const PageRegion *region, void *context) {
    Guards *guards = context;
    Range *list =
        arena_grow(guards->arena, guards->list, &guards->capacity, guards->count + 1, sizeof *list);
    guards->is_cut |= list == NULL;
    if (list != NULL) {
        guards->list = list;
        list[guards->count++] = (Range){region->start, region->end};
    }
}

static void add_part(AddressSpace *space, Mapping mapping, Range part) {
    mapping.range = (Range){MAX(part.start, mapping.range.start), MIN(part.end, mapping.range.end)};
    if (mapping.range.start < mapping.range.end) {
        space->list[space->count++] = mapping;
    }
}

// Pages under MADV_GUARD_INSTALL fault, yet /proc lists them as part of their mapping.
static void add_around_guards(AddressSpace *space, Mapping mapping, Guards *rest) {
    uintptr_t from = 0;
    for (; rest->count != 0 && rest->list->start < mapping.range.end; rest->list++, rest->count--) {
        add_part(space, mapping, (Range){from, rest->list->start});
        add_part(space, (Mapping){.range = mapping.range, .anonymous = true}, *rest->list);
        from = rest->list->end;
        if (from > mapping.range.end) {
            break;
        }
    }
    add_part(space, mapping, (Range){from, mapping.range.end});
}

static size_t count_lines(const char *text) {
    size_t lines = 0;
    for (const char *end = text; (end = strchr(end, '\n')) != NULL; end++) {
        lines++;
    }
    return lines;
}

size_t address_space_count_mappings(void) {
    Arena arena = {0};
    const char *text = read_maps(&arena);
    size_t count = text != NULL ? count_lines(text) : 0;
    arena_release(&arena);
    return count;
}

static void list_mappings(AddressSpace *space, const char *text, Arena *arena) {
    size_t lines = count_lines(text);
    Guards guards = {.arena = arena};
    scan_page_tables(space->page_map, (PageScan){.required = PAGE_SCAN_GUARD},
                     &(Range){0, process_stack_base()}, add_guard, &guards);
    if (!guards.is_cut) {
        space->list = arena_take(arena, lines + 2 * guards.count, sizeof *space->list);
    }
    for (; space->list != NULL && lines != 0; lines--, text = strchr(text, '\n') + 1) {
        add_around_guards(space, parse_mapping(text), &guards);
    }
}

void address_space_open_page_map(AddressSpace *space) {
    *space = (AddressSpace){.page_map = file_open(PAGE_MAP_PATH, O_RDONLY)};
    if (space->page_map < 0) {
        space->page_map = kept_file_descriptor(&kept_page_map);
        space->page_map_is_kept = true;
    }
}

void address_space_open(AddressSpace *space, Arena *arena) {
    address_space_open_page_map(space);
    space->has_all_in_memory =
        space->page_map < 0 && read_figure("/proc/thread-self/status", "VmSwap:") == 0;
    const char *text = read_maps(arena);
    if (text != NULL) {
        list_mappings(space, text, arena);
    }
}

static int open_of_process(int pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return file_open(path, O_RDONLY);
}

void address_space_open_other(AddressSpace *space, int pid, Arena *arena) {
    *space =
        (AddressSpace){.page_map = open_of_process(pid, "pagemap"), .is_another_process = true};
    size_t size = 0;
    int maps = open_of_process(pid, "maps");
    const char *text = file_read_all(maps, arena, &size);
    file_close(maps);
    if (size != 0) {
        list_mappings(space, text, arena);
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

bool address_space_can_read(const AddressSpace *space, Range range) {
    const Mapping *past = space->list + space->count;
    for (const Mapping *mapping = address_space_after(space, range.start); range.start < range.end;
         range.start = mapping++->range.end) {
        if (mapping == NULL || mapping == past || mapping->range.start > range.start ||
            !mapping->readable) {
            return false;
        }
    }
    return true;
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

static void answer_by_page(const TouchedQuery *query, uintptr_t start, uintptr_t end) {
    for (start = round_down(start, page_size()); start < end; start += page_size()) {
        answer(query, start, start + page_size());
    }
}

// Markers that fault, for guard pages and failed memory, are shown as swapped.
static void answer_region(const PageRegion *region, void *query) {
    (region->categories == 0 ? answer : answer_by_page)(query, region->start, region->end);
}

static void read_page_entries(TouchedQuery *query, uint64_t wanted_bits) {
    size_t page = page_size();
    while (query->page_map >= 0 && query->rest.start < query->rest.end) {
        uint64_t entries[1024] = {0};
        size_t first = query->rest.start / page;
        size_t wanted = MIN(COUNT_OF(entries), round_up(query->rest.end, page) / page - first);
        long size = SYSTEM_CALL(SYS_pread64, query->page_map, entries, wanted * sizeof *entries,
                                first * sizeof *entries);
        if (size != (long)(wanted * sizeof *entries)) {
            return;
        }
        for (size_t i = 0; i < wanted; i++) {
            if ((entries[i] & wanted_bits) != 0) {
                answer(query, (first + i) * page, (first + i + 1) * page);
            }
        }
        query->rest.start = (first + wanted) * page;
    }
}

static void answer_resident(Range run, void *context) {
    TouchedQuery *query = context;
    answer_by_page(query, run.start, run.end);
    query->rest.start = run.end;
}

static void ask_what_is_resident(TouchedQuery *query) {
    if (pages_each_resident(query->rest, answer_resident, query)) {
        query->rest.start = query->rest.end;
    }
}

void address_space_each_filled(const AddressSpace *space, const Mapping *mapping, Range range,
                               void (*visit)(Range run, void *context), void *context) {
    TouchedQuery query = {space->page_map, range, visit, context};
    if (mapping->shared && mapping->range.end - mapping->range.start <= SHARED_READING_LIMIT) {
        // A shared page keeps its data when the kernel takes it out of the page tables. Reading
        // one that was never written would make it take up memory, unless it is a file's on disk.
        if (!mapping->on_disk && !system_has_swapped()) {
            ask_what_is_resident(&query);
        }
    } else if (space->has_all_in_memory) {
        ask_what_is_resident(&query);
    } else {
        PageScan touched = {.inverted = PAGE_SCAN_ZERO_PAGE,
                            .required = PAGE_SCAN_ZERO_PAGE,
                            .any_of = PAGE_SCAN_PRESENT | PAGE_SCAN_SWAPPED,
                            .returned = PAGE_SCAN_SWAPPED};
        scan_page_tables(space->page_map, touched, &query.rest, answer_region, &query);
        read_page_entries(&query, ENTRY_PRESENT | ENTRY_SWAPPED);
    }
    answer_by_page(&query, query.rest.start, query.rest.end);
}

// The slower ways take time for every page, so they pass over reservations that allow no access.
// The last of them also counts a file's pages that only other processes have touched.
bool address_space_each_resident(const AddressSpace *space, Range range,
                                 void (*visit)(Range run, void *context), void *context) {
    TouchedQuery query = {space->page_map, range, visit, context};
    PageScan present = {.inverted = PAGE_SCAN_ZERO_PAGE,
                        .required = PAGE_SCAN_ZERO_PAGE | PAGE_SCAN_PRESENT};
    scan_page_tables(space->page_map, present, &query.rest, answer_region, &query);
    range = query.rest;
    if (range.start < range.end && space->list == NULL) {
        return false;
    }
    for (const Mapping *mapping;
         range.start < range.end && (mapping = address_space_after(space, range.start)) != NULL;
         range.start = mapping->range.end) {
        query.rest =
            (Range){MAX(range.start, mapping->range.start), MIN(range.end, mapping->range.end)};
        if (mapping->readable) {
            read_page_entries(&query, ENTRY_PRESENT);
            if (query.rest.start < query.rest.end &&
                (space->is_another_process || !pages_each_resident(query.rest, visit, context))) {
                return false;
            }
        }
    }
    return true;
}
