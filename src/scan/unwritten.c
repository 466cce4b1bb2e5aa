#include "scan/unwritten.h"

#include "base/numbers.h"
#include "ledger/ledger.h"
#include "os/files.h"
#include "os/own_memory.h"
#include "os/system_call.h"

#define PAGE_IS_EXCLUSIVE ((uint64_t)1 << 56)
#define PAGE_IS_OF_FILE ((uint64_t)1 << 61)
#define PAGE_IS_SWAPPED ((uint64_t)1 << 62)
#define PAGE_IS_PRESENT ((uint64_t)1 << 63)
#define WINDOW_PAGES 512

// A page that the child writes once. It is shared again only if the child is copied, as a bare
// system call may do unseen.
static char *witness;

static uint64_t window[WINDOW_PAGES];
static size_t window_start; // as a page number
static size_t window_count;

void unwritten_prepare_fork(void) {
    witness = NULL;
}

void unwritten_follow_fork(void) {
    witness = own_reserve(1);
    if (witness != NULL) {
        *witness = 1;
    }
}

// An entry that cannot be read is given as that of a swapped page, of which nothing is known.
static uint64_t page_entry(const AddressSpace *space, uintptr_t address) {
    size_t page = address / page_size();
    if (page - window_start >= window_count) {
        window_start = round_down(page, WINDOW_PAGES);
        long size = SYSTEM_CALL(SYS_pread64, space->page_map, window, sizeof window,
                                window_start * sizeof *window);
        window_count = size > 0 ? (size_t)size / sizeof *window : 0;
    }
    return page - window_start < window_count ? window[page - window_start] : PAGE_IS_SWAPPED;
}

// Once the child has released an inherited block, a pointer from before the fork may rightly lead
// to a block of the child's own, as it does when realloc leaves a block in place.
static bool may_have_released_inherited_block(void) {
    uint64_t count = 0;
    for (size_t index = 1; index < ledger.counts[TABLE_THREADS]; index++) {
        count += ((const LedgerThread *)ledger_row(TABLE_THREADS, index))->other_lookups;
    }
    return count != 0;
}

// The kernel can be told to share pages that are alike, whoever wrote them.
static bool may_have_merged_pages(void) {
    char text[32];
    return file_read_start("/sys/kernel/mm/ksm/pages_shared", text, sizeof text) && text[0] != '0';
}

bool unwritten_begin(const AddressSpace *space) {
    window_count = 0;
    return witness != NULL && space->list != NULL && space->page_map >= 0 &&
           !may_have_released_inherited_block() &&
           (page_entry(space, (uintptr_t)witness) & PAGE_IS_EXCLUSIVE) != 0 &&
           !may_have_merged_pages();
}

bool unwritten_includes(const AddressSpace *space, const Puddle *puddle) {
    uintptr_t start = (uintptr_t)puddle->extent.base;
    bool has_pages = false;
    for (uintptr_t page = start; page < start + puddle->extent.size; page += page_size()) {
        uint64_t entry = page_entry(space, page);
        if ((entry & (PAGE_IS_EXCLUSIVE | PAGE_IS_OF_FILE | PAGE_IS_SWAPPED)) != 0) {
            return false;
        }
        has_pages |= (entry & PAGE_IS_PRESENT) != 0;
    }
    return has_pages;
}
