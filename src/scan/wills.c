#include "scan/wills.h"

#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "ledger/ledger.h"
#include "os/clock.h"
#include "os/pages.h"
#include "os/process.h"
#include "scan/unwritten.h"

#define ANCESTOR_LIMIT 4
#define PATIENCE SECOND
#define POLL_INTERVAL (MILLISECOND / 5)
// The processor time in which a daemon's parent gets from its fork to its exit.
#define TIME_TO_LEAVE (2 * MILLISECOND)

// Sites share bits, which at worst leaves a loss unreported as if the parent still lived.
typedef struct {
    uint32_t state;
    uint8_t sites[SMALLEST_PAGE_SIZE - sizeof(uint32_t)];
} Will;

typedef struct {
    Will *will;
    uint32_t first_tally;
    int pid;
    uint64_t time_used_at_fork;
} Testator;

static Testator self;
static Testator ancestors[ANCESTOR_LIMIT]; // the parent first; a NULL will ends them

void wills_prepare_fork(void) {
    unwritten_prepare_fork();
    if (self.will == NULL && process_is_single_threaded()) {
        self.will = pages_map_as(NULL, page_size(), PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    }
    self.pid = process_own_id();
    self.time_used_at_fork = self.will != NULL ? clock_time_used_by(self.pid) : 0;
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

// The scheduler may let a daemon run to its end before its parent takes another step. So a parent
// counts as living on only once it has slept, or has run for a while.
static bool may_be_leaving(const Testator *ancestor) {
    uint64_t time_used = clock_time_used_by(ancestor->pid);
    return time_used != 0 && time_used - ancestor->time_used_at_fork < TIME_TO_LEAVE &&
           process_is_busy(ancestor->pid);
}

// Returns the will's state, once that is settled or `patience` is used up.
static WillState await_will(const Testator *ancestor, uint64_t *patience) {
    for (;; *patience -= POLL_INTERVAL) {
        bool is_leaving = may_be_leaving(ancestor); // first, or it could end between the two looks
        WillState state = LOAD_ACQUIRE(ancestor->will->state);
        if (state == WILL_SEALED || (state == WILL_OPEN && !is_leaving) ||
            *patience < POLL_INTERVAL) {
            return state;
        }
        futex_wait(&ancestor->will->state, state, POLL_INTERVAL);
    }
}

uint32_t wills_first_answered_tally(void) {
    uint32_t first = ledger.header->first_own_tally;
    uint64_t patience = PATIENCE;
    for (size_t i = 0; i < ANCESTOR_LIMIT && ancestors[i].will != NULL; i++) {
        if (await_will(&ancestors[i], &patience) != WILL_SEALED) {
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
