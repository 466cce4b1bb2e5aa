// Per return address, the little that a walk needs from .eh_frame, parsed once and then read
// without a lock.
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "os/lock.h"

typedef enum {
    // The commonest case of RULE_FROM_SP: the frame is shown in stacks, and its return address and
    // any saved frame pointer are aligned words between the stack pointer and the CFA.
    RULE_PLAIN,
    RULE_FROM_SP,      // CFA = stack pointer + offset
    RULE_FROM_FP,      // CFA = frame pointer + offset
    RULE_STORED_AT_FP, // CFA is stored there, and the caller's frame pointer at the frame pointer
    RULE_FROM_OTHER,   // CFA = some other register + offset
    RULE_SIGNAL,
    RULE_GENERATED, // trace/generated_code.h
    RULE_OUTERMOST,
    RULE_UNKNOWN,
} RuleKind;

typedef struct {
    uint32_t frame; // what the FrameNamer calls this address
    int32_t cfa_offset;
    int32_t return_offset; // from the CFA
    int16_t fp_offset;     // from the return address's place
    bool saves_fp;
    uint8_t kind;
} Rule;

// Gives the number by which stacks refer to an instruction, or 0 to leave it out of them.
typedef uint32_t FrameNamer(uintptr_t address);

void rules_start(FrameNamer *namer);
uint32_t rules_name_frame(uintptr_t address);

typedef struct {
    uintptr_t pc; // 0: vacant
    union {
        Rule rule;
        uint64_t words[2];
    };
} RuleEntry;

typedef struct {
    unsigned shift;
    size_t mask;
    size_t count;
    RuleEntry *entries;
} RuleTable;

extern INTERNAL RuleTable *rule_table;

// Advanced whenever the rules are forgotten.
extern INTERNAL uint64_t rules_era;

// Parses and remembers.
Rule rules_learn(uintptr_t pc);

FAST_PATH Rule rules_find(uintptr_t pc) {
    const RuleTable *table = LOAD_ACQUIRE(rule_table);
    for (size_t at = hash_step(0, pc) >> table->shift;; at = (at + 1) & table->mask) {
        const RuleEntry *entry = &table->entries[at];
        uintptr_t found = LOAD_ACQUIRE(entry->pc);
        if (LIKELY(found == pc)) {
            RuleEntry copy = {
                .words = {LOAD_ACQUIRE(entry->words[0]), LOAD_ACQUIRE(entry->words[1])}};
            // The table may have been emptied and refilled in between.
            return LIKELY(LOAD_RELAXED(entry->pc) == pc) ? copy.rule : rules_learn(pc);
        }
        if (found == 0) {
            return rules_learn(pc);
        }
    }
}

// A module was unloaded, so its addresses may come to mean something else.
void rules_forget(void);

void rules_each_lock(LockAction *action);
