#include "trace/rules.h"

#include "os/own_memory.h"
#include "trace/cfi.h"
#include "trace/generated_code.h"

#define FIRST_SIZE_LOG2 8
#define GROWTH_LOG2 1

// Stands in until the first rule, and whenever there is no memory for a table.
static RuleTable no_rules = {.shift = 63, .mask = 1, .entries = (RuleEntry[2]){{0}}};

RuleTable *rule_table = &no_rules;
uint64_t rules_era;

static Lock lock;
static FrameNamer *name_frame;

void rules_start(FrameNamer *namer) {
    name_frame = namer;
}

uint32_t rules_name_frame(uintptr_t address) {
    return generated_code_is_at(address) ? generated_code_frame(address) : name_frame(address);
}

static int64_t fp_distance(const CfiRow *row) {
    return (int64_t)row->saved_offset[REGISTER_FP] - row->saved_offset[REGISTER_RETURN];
}

static RuleKind kind_of(const CfiRow *row) {
    SavedKind fp = row->saved[REGISTER_FP];
    if (row->saved[REGISTER_RETURN] == SAVED_UNDEFINED) {
        return RULE_OUTERMOST;
    }
    if (row->saved[REGISTER_RETURN] != SAVED_AT_CFA ||
        (fp == SAVED_AT_CFA && fp_distance(row) != (int16_t)fp_distance(row))) {
        return RULE_UNKNOWN;
    }
    if (row->cfa_kind == CFA_STORED) {
        bool is_usual = row->cfa_register == REGISTER_FP && fp == SAVED_AT_FP &&
                        row->saved_offset[REGISTER_FP] == 0;
        return is_usual ? RULE_STORED_AT_FP : RULE_UNKNOWN;
    }
    if (row->cfa_kind != CFA_REGISTER || (fp != SAVED_NOT && fp != SAVED_AT_CFA)) {
        return RULE_UNKNOWN;
    }
    return row->cfa_register == REGISTER_SP   ? RULE_FROM_SP
           : row->cfa_register == REGISTER_FP ? RULE_FROM_FP
                                              : RULE_FROM_OTHER;
}

// `offset` is from the CFA.
static bool is_word_of_frame(Rule rule, int64_t offset) {
    return offset < 0 && offset >= -(int64_t)rule.cfa_offset && offset % 8 == 0;
}

static bool is_plain(Rule rule) {
    return rule.kind == RULE_FROM_SP && rule.frame != 0 && rule.cfa_offset % 8 == 0 &&
           is_word_of_frame(rule, rule.return_offset) &&
           (!rule.saves_fp || is_word_of_frame(rule, (int64_t)rule.return_offset + rule.fp_offset));
}

static Rule parse_rule(uintptr_t pc) {
    // A call may be a function's last instruction, so look up the call, not what follows it.
    Cfi cfi;
    if (!cfi_for_address(pc - 1, &cfi) || cfi.is_signal_frame) {
        if (arch_is_signal_return(pc)) {
            return (Rule){.kind = RULE_SIGNAL};
        }
        return generated_code_may_lack_tables(pc - 1)
                   ? (Rule){.kind = RULE_GENERATED, .frame = generated_code_frame(pc - 1)}
                   : (Rule){.kind = RULE_UNKNOWN, .frame = name_frame(pc - 1)};
    }
    const CfiRow *row = &cfi.row;
    Rule rule = {.frame = rules_name_frame(pc - 1),
                 .cfa_offset = row->cfa_offset,
                 .return_offset = row->saved_offset[REGISTER_RETURN],
                 .fp_offset = (int16_t)fp_distance(row),
                 .saves_fp = row->saved[REGISTER_FP] == SAVED_AT_CFA,
                 .kind = (uint8_t)kind_of(row)};
    rule.kind = is_plain(rule) ? RULE_PLAIN : rule.kind;
    return rule;
}

static void insert(RuleTable *table, RuleEntry entry) {
    size_t at = hash_step(0, entry.pc) >> table->shift;
    for (; table->entries[at].pc != 0; at = (at + 1) & table->mask) {
        if (table->entries[at].pc == entry.pc) {
            return;
        }
    }
    STORE_RELEASE(table->entries[at].words[0], entry.words[0]);
    STORE_RELEASE(table->entries[at].words[1], entry.words[1]);
    STORE_RELEASE(table->entries[at].pc, entry.pc);
    table->count++;
}

static void vacate(RuleTable *table) {
    for (size_t at = 0; at <= table->mask; at++) {
        STORE_RELAXED(table->entries[at].pc, 0);
    }
    table->count = 0;
}

// The outgrown table stays, since a reader may be in it, but emptied so that it cannot go stale.
static bool grow(void) {
    RuleTable *old = rule_table;
    unsigned size_log2 = MAX(64 - old->shift + GROWTH_LOG2, FIRST_SIZE_LOG2);
    RuleTable *table = own_allocate(sizeof *table + (sizeof(RuleEntry) << size_log2));
    if (table == NULL) {
        return false;
    }
    *table = (RuleTable){.shift = 64 - size_log2,
                         .mask = ((size_t)1 << size_log2) - 1,
                         .entries = (RuleEntry *)(table + 1)};
    for (size_t at = 0; at <= old->mask; at++) {
        if (old->entries[at].pc != 0) {
            insert(table, old->entries[at]);
        }
    }
    STORE_RELEASE(rule_table, table);
    vacate(old);
    pages_discard(old->entries, old->mask + 1, sizeof *old->entries);
    return true;
}

Rule rules_learn(uintptr_t pc) {
    Rule rule = parse_rule(pc);
    lock_acquire(&lock);
    if (rule_table->count < rule_table->mask / 2 || grow()) {
        insert(rule_table, (RuleEntry){.pc = pc, .rule = rule});
    }
    lock_release(&lock);
    return rule;
}

void rules_forget(void) {
    lock_acquire(&lock);
    vacate(rule_table);
    STORE_RELEASE(rules_era, rules_era + 1);
    lock_release(&lock);
}

void rules_each_lock(LockAction *action) {
    action(&lock);
}
