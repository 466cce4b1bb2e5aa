#include "scan/wills.h"

#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "ledger/ledger.h"
#include "os/pages.h"
#include "os/process.h"
#include "os/system_call.h"
#include "scan/unwritten.h"

#define ANCESTOR_LIMIT 4
#define PATIENCE SECOND
#define POLL_INTERVAL (MILLISECOND / 5)

// Sites share bits, which at worst leaves a loss unreported as if the parent still lived.
typedef struct {
    uint32_t state;
    uint8_t sites[SMALLEST_PAGE_SIZE - sizeof(uint32_t)];
} Will;

typedef struct {
    Will *will;
    uint32_t first_tally;
} Testator;

static Testator self;
static Testator ancestors[ANCESTOR_LIMIT]; // the parent first; a NULL will ends them

void wills_prepare_fork(void) {
    unwritten_prepare_fork();
    if (self.will == NULL && process_is_single_threaded()) {
        long address = SYSTEM_CALL(SYS_mmap, 0, sizeof(Will), PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        self.will = system_call_failed(address) ? NULL : (Will *)address;
    }
    wills_set_state(WILL_PENDING);
}

void wills_follow_fork(void) {
    unwritten_follow_fork();
    memmove(ancestors + 1, ancestors, sizeof ancestors - sizeof *ancestors);
    // A child cannot tell what its parent's other threads held.
    ancestors[0] = process_is_single_threaded() ? self : (Testator){0};
    self = (Testator){.first_tally = ledger.header->first_own_tally};
}

void wills_forget(void) {
    self.will = ancestors[0].will = NULL;
}

void wills_set_state(WillState state) {
    if (self.will != NULL) {
        STORE_RELEASE(self.will->state, state);
    }
}

static uint8_t *byte_of(Will *will, uint32_t site) {
    return &will->sites[site / 8 % sizeof will->sites];
}

void wills_note_loss(uint32_t site) {
    if (self.will != NULL) {
        *byte_of(self.will, site) |= (uint8_t)(1U << site % 8);
    }
}

uint32_t wills_first_answered_tally(void) {
    uint32_t first = ledger.header->first_own_tally;
    uint64_t waited = 0;
    for (size_t i = 0; i < ANCESTOR_LIMIT && ancestors[i].will != NULL; i++) {
        uint32_t *state = &ancestors[i].will->state;
        for (; LOAD_ACQUIRE(*state) == WILL_PENDING && waited < PATIENCE; waited += POLL_INTERVAL) {
            futex_wait(state, WILL_PENDING, POLL_INTERVAL);
        }
        if (LOAD_ACQUIRE(*state) != WILL_SEALED) {
            break;
        }
        first = ancestors[i].first_tally;
    }
    return first;
}

bool wills_mention(uint32_t site) {
    for (size_t i = 0; i < ANCESTOR_LIMIT && ancestors[i].will != NULL; i++) {
        if ((LOAD_RELAXED(*byte_of(ancestors[i].will, site)) >> site % 8 & 1) != 0) {
            return true;
        }
    }
    return false;
}
