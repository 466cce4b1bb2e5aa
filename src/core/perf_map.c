#include "core/perf_map.h"

#include <string.h>

#include "base/numbers.h"
#include "core/perf_map_line.h"
#include "ledger/sites.h"
#include "os/files.h"
#include "os/own_memory.h"
#include "os/process.h"
#include "os/system_call.h"

#define LINE_LIMIT 16384            // the rest of a longer line is ignored
#define FILE_LIMIT (UINT32_MAX / 2) // and so is the rest of a longer file
#define CLOCK_SLACK (2 * SECOND)    // a file's time is coarse
#define FIRST_CAPACITY 1024
#define ASKED_GRANULE 64
#define ASKED_SLOTS 8192

// The name stays in the file.
typedef struct {
    uintptr_t start;
    uint32_t size;
    uint32_t line_offset;
} Entry;

// A fork child has a file of its own.
ZEROED_BY_FORK static struct {
    Entry *entries; // in the file's order
    size_t count;
    size_t capacity;
    ino_t inode;
    size_t file_size;   // when it was last read
    size_t next_offset; // of the first line that was not whole then
    bool is_in_long_line;
    bool was_refused;
} map;

static char text[LINE_LIMIT];
static uintptr_t asked[ASKED_SLOTS]; // addresses by their granule; one may push another out

static Span read_at(int file, size_t offset) {
    long size = SYSTEM_CALL(SYS_pread64, file, text, sizeof text, offset);
    return (Span){text, size > 0 ? (size_t)size : 0};
}

static bool covers_an_answer(Entry entry) {
    size_t first = entry.start / ASKED_GRANULE;
    for (size_t i = 0; i < MIN(entry.size / ASKED_GRANULE + 2, ASKED_SLOTS); i++) {
        uintptr_t *address = &asked[(first + i) % ASKED_SLOTS];
        if (*address != 0 && *address - entry.start < entry.size) {
            *address = 0;
            return true;
        }
    }
    return false;
}

static bool make_room(void) {
    if (map.count < map.capacity) {
        return true;
    }
    size_t capacity = MAX(2 * map.capacity, FIRST_CAPACITY);
    Entry *entries = own_allocate(capacity * sizeof *entries);
    if (entries == NULL) {
        return false;
    }
    if (map.entries != NULL) {
        memcpy(entries, map.entries, map.count * sizeof *entries);
        own_release(map.entries, map.capacity * sizeof *entries);
    }
    map.entries = entries;
    map.capacity = capacity;
    return true;
}

static void add_line(Span line_text, PerfMapAnswer *answer) {
    PerfMapLine line;
    if (!map.is_in_long_line && perf_map_line_parse(line_text, &line) && make_room()) {
        Entry entry = {line.start, (uint32_t)MIN(line.size, UINT32_MAX), (uint32_t)map.next_offset};
        map.entries[map.count++] = entry;
        answer->outdates_answers |= covers_an_answer(entry);
    }
}

// A last line without its end counts, but is read again when the file has grown.
static void read_new_lines(int file, PerfMapAnswer *answer) {
    while (map.next_offset < map.file_size) {
        Span rest = read_at(file, map.next_offset);
        bool is_last_piece = rest.size < sizeof text;
        for (const char *end; (end = memchr(rest.start, '\n', rest.size)) != NULL;) {
            size_t length = (size_t)(end - rest.start);
            add_line((Span){rest.start, length}, answer);
            span_skip(&rest, length + 1);
            map.next_offset += length + 1;
            map.is_in_long_line = false;
        }
        if (is_last_piece) {
            add_line(rest, answer);
            return;
        }
        if (rest.size == sizeof text) {
            add_line(rest, answer);
            map.next_offset += rest.size;
            map.is_in_long_line = true;
        }
    }
}

#define REFUSAL "generated code was not named from /tmp/perf-PID.map, which "

// Anyone can put a file in /tmp, and an earlier process may have had this pid.
static bool may_trust(const struct stat *status) {
    uint64_t changed_at = (uint64_t)status->st_mtim.tv_sec * SECOND;
    const char *refusal = !S_ISREG(status->st_mode) ? REFUSAL "is not a plain file"
                          : status->st_uid != 0 && status->st_uid != SYSTEM_CALL(SYS_geteuid)
                              ? REFUSAL "belongs to another user"
                          : changed_at + CLOCK_SLACK < ledger.header->started_at ? REFUSAL
                              "is older than the process"
                                                                                 : NULL;
    if (refusal != NULL && !map.was_refused) {
        map.was_refused = true;
        ledger_note(refusal);
    }
    return refusal == NULL;
}

// snprintf would take more of the caller's stack than an allocation may.
static const char *map_path(void) {
    static char buffer[] = "/tmp/perf-4294967295.map";
    char *start = buffer + sizeof buffer - sizeof ".map";
    for (unsigned pid = (unsigned)process_own_id(); pid != 0; pid /= 10) {
        *--start = (char)('0' + pid % 10);
    }
    static const char prefix[] = "/tmp/perf-";
    return memcpy(start - (sizeof prefix - 1), prefix, sizeof prefix - 1);
}

// A process without a map never takes a descriptor.
static int open_map(struct stat *status) {
    const char *path = map_path();
    if (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !may_trust(status)) {
        return -1;
    }
    int file = file_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file >= 0 && !(file_status(file, status) && may_trust(status))) {
        file_close(file);
        return -1;
    }
    return file;
}

// Code may take the place of earlier code, so the latest line counts.
static Span find_name(int file, uintptr_t address) {
    for (size_t i = map.count; i-- > 0;) {
        if (address - map.entries[i].start < map.entries[i].size) {
            Span rest = read_at(file, map.entries[i].line_offset);
            PerfMapLine line;
            bool is_unchanged = perf_map_line_parse(span_take_until(&rest, '\n'), &line) &&
                                line.start == map.entries[i].start;
            return is_unchanged ? line.name : (Span){};
        }
    }
    return (Span){};
}

PerfMapAnswer perf_map_find(uintptr_t address) {
    PerfMapAnswer answer = {};
    struct stat status;
    int file = open_map(&status);
    if (file < 0) {
        return answer;
    }
    size_t size = MIN((size_t)status.st_size, FILE_LIMIT);
    if (status.st_ino != map.inode || size < map.file_size) { // it was written anew
        map.count = map.next_offset = map.file_size = 0;
        map.is_in_long_line = false;
        map.inode = status.st_ino;
    }
    if (size > map.file_size) {
        map.file_size = size;
        read_new_lines(file, &answer);
    }
    answer.name = find_name(file, address);
    asked[address / ASKED_GRANULE % ASKED_SLOTS] = address;
    file_close(file);
    return answer;
}
