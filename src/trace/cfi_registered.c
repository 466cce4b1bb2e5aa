#include "trace/cfi_registered.h"

#include <string.h>
#include <sys/param.h>

#include "base/compiler.h"
#include "base/numbers.h"

#define REGISTRATION_LIMIT ((size_t)1 << 15) // stacks are cut at the code of any more

// A thread looks up only code that it is running, which cannot be deregistered meanwhile. Other
// rows may change under it, so a row's range is only a hint, and its frames decide.
typedef struct {
    const void *frames; // NULL in a vacant row
    uintptr_t code_start;
    uintptr_t code_end;
    bool was_used;
} Registration;

static Registration *rows;
static size_t row_count; // that were ever taken

static Registration *map_rows(void) {
    size_t size = REGISTRATION_LIMIT * sizeof *rows;
    Registration *found = LOAD_ACQUIRE(rows);
    Registration *fresh = found == NULL ? pages_map(size) : NULL;
    if (fresh != NULL && !__atomic_compare_exchange_n(&rows, &found, fresh, false, __ATOMIC_ACQ_REL,
                                                      __ATOMIC_ACQUIRE)) {
        pages_unmap(fresh, size);
    }
    return LOAD_ACQUIRE(rows);
}

static Registration *take_row(const void *frames) {
    Registration *table = map_rows();
    for (size_t i = 0; table != NULL && i < REGISTRATION_LIMIT; i++) {
        const void *vacant = NULL;
        if (LOAD_RELAXED(table[i].frames) == NULL &&
            __atomic_compare_exchange_n(&table[i].frames, &vacant, frames, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED)) {
            size_t count = LOAD_RELAXED(row_count);
            while (count <= i && !__atomic_compare_exchange_n(&row_count, &count, i + 1, true,
                                                              __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
            }
            return &table[i];
        }
    }
    return NULL;
}

// Extends `readable` upwards to `end`, as far as the pages allow.
static bool reaches(uintptr_t *readable, uintptr_t end) {
    while (*readable < end && pages_readable(*readable)) {
        *readable = round_up(*readable + 1, SMALLEST_PAGE_SIZE);
    }
    return *readable >= end;
}

typedef struct {
    uint32_t length;
    uint32_t distance; // from here back to an FDE's CIE; 0 in a CIE
} EntryHead;

// The program's unwinder reads the frames only when it throws, so they may lack their final zero,
// or be gone, without harm. Hence each page is probed.
static CfiSection section_at(uintptr_t frames) {
    Range bounds = {frames, frames};
    uintptr_t readable = frames;
    EntryHead head;
    while (reaches(&readable, bounds.end + sizeof head)) {
        memcpy(&head, (const void *)bounds.end, sizeof head);
        uintptr_t end = bounds.end + sizeof head.length + head.length;
        if (head.length == 0 || !reaches(&readable, end)) {
            break;
        }
        if (bounds.end == frames && head.distance != 0) {
            uintptr_t common = readable = frames + sizeof head.length - head.distance;
            return (CfiSection){.bounds = {reaches(&readable, frames) ? common : frames, end}};
        }
        bounds.end = end;
    }
    return (CfiSection){.bounds = bounds};
}

static void widen(Range code, uintptr_t, void *context) {
    Range *all = context;
    *all = (Range){MIN(all->start, code.start), MAX(all->end, code.end)};
}

void cfi_register(const void *frames) {
    CfiSection section = section_at((uintptr_t)frames);
    Range code = {UINTPTR_MAX, 0};
    cfi_each_function(&section, (uintptr_t)frames, widen, &code);
    Registration *row = code.start < code.end ? take_row(frames) : NULL;
    if (row != NULL) {
        STORE_RELAXED(row->was_used, false);
        STORE_RELAXED(row->code_start, code.start);
        STORE_RELEASE(row->code_end, code.end);
    }
}

bool cfi_deregister(const void *frames) {
    for (size_t i = frames != NULL ? LOAD_ACQUIRE(row_count) : 0; i-- > 0;) {
        if (LOAD_RELAXED(rows[i].frames) == frames) {
            bool was_used = LOAD_RELAXED(rows[i].was_used);
            STORE_RELAXED(rows[i].code_end, 0);
            STORE_RELEASE(rows[i].frames, NULL);
            return was_used;
        }
    }
    return false;
}

typedef struct {
    uintptr_t pc;
    uintptr_t entry;
} Search;

static void take_if_covering(Range code, uintptr_t entry, void *context) {
    Search *search = context;
    if (code.start <= search->pc && search->pc < code.end) {
        search->entry = entry;
    }
}

bool cfi_registered_search(uintptr_t pc, Cfi *cfi) {
    for (size_t i = LOAD_ACQUIRE(row_count); i-- > 0;) {
        if (pc >= LOAD_ACQUIRE(rows[i].code_end) || pc < LOAD_RELAXED(rows[i].code_start)) {
            continue;
        }
        uintptr_t frames = (uintptr_t)LOAD_RELAXED(rows[i].frames);
        CfiSection section = section_at(frames);
        Search search = {.pc = pc};
        cfi_each_function(&section, frames, take_if_covering, &search);
        if (search.entry != 0) {
            STORE_RELAXED(rows[i].was_used, true);
            return cfi_read_entry(&section, search.entry, pc, cfi);
        }
    }
    return false;
}
