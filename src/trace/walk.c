#include "trace/walk.h"

#include <string.h>

#include "trace/generated_code.h"
#include "trace/rules.h"
#include "trace/unwind.h"

typedef struct {
    Caller frame;
    uintptr_t base;     // the first frame's stack pointer
    uintptr_t fp_place; // where `frame.fp` was read, or 0 if it is still the first frame's
    bool fp_is_witnessed;
} Position;

FAST_PATH void witness(Walk *walk, const Position *position, uintptr_t place, uintptr_t value) {
    size_t offset = (place - position->base) / sizeof place;
    if (UNLIKELY(walk->witness_count == WITNESS_LIMIT || offset > UINT16_MAX)) {
        walk->is_repeatable = false;
        return;
    }
    walk->witnesses[walk->witness_count++] = (Witness){(uint16_t)offset, (uint32_t)value};
}

// Most code keeps ordinary data in the frame pointer's register, so its value is witnessed only
// once a frame is found by it.
FAST_PATH uintptr_t use_fp(Walk *walk, Position *position) {
    if (position->fp_place == 0) {
        walk->depends_on_fp = true;
    } else if (!position->fp_is_witnessed) {
        witness(walk, position, position->fp_place, position->frame.fp);
    }
    position->fp_is_witnessed = true;
    return position->frame.fp;
}

// A frame that is found by another register is costly to leave. A trail can stand for it as long as
// it has only aligned the stack: what it says of the words beyond is then checked as usual.
SLOW_PATH static uintptr_t find_base(Walk *walk, uintptr_t sp, Rule rule) {
    uintptr_t cfa = unwind_to_cfa(&walk->reader, sp);
    walk->is_repeatable &= cfa - sp < SMALLEST_PAGE_SIZE;
    return cfa - (uintptr_t)rule.cfa_offset;
}

FAST_PATH bool step(Walk *walk, Position *position, Rule rule) {
    Caller *frame = &position->frame;
    uintptr_t base = rule.kind <= RULE_FROM_SP      ? frame->sp
                     : rule.kind == RULE_FROM_OTHER ? find_base(walk, frame->sp, rule)
                                                    : use_fp(walk, position);
    uintptr_t cfa = base + (uintptr_t)rule.cfa_offset;
    if (UNLIKELY(rule.kind == RULE_STORED_AT_FP)) {
        uintptr_t place = cfa;
        if (!stack_read(&walk->reader, place, &cfa)) {
            return false;
        }
        witness(walk, position, place, cfa);
    }
    uintptr_t return_place = cfa + (uintptr_t)rule.return_offset;
    if (cfa <= frame->sp || !stack_read(&walk->reader, return_place, &frame->pc)) {
        return false;
    }
    witness(walk, position, return_place, frame->pc);
    frame->sp = cfa;
    if (rule.saves_fp || rule.kind == RULE_STORED_AT_FP) {
        position->fp_place = rule.saves_fp ? return_place + (uintptr_t)rule.fp_offset : frame->fp;
        position->fp_is_witnessed = false;
        return stack_read(&walk->reader, position->fp_place, &frame->fp);
    }
    return true;
}

FAST_PATH void add_frame(Walk *walk, uint32_t frame, uintptr_t sp) {
    walk->frames[walk->frame_count] = frame;
    walk->stack_pointers[walk->frame_count] = sp;
    walk->frame_count += frame != 0;
}

// The interrupted frame may be at any instruction, which takes the full unwinder to leave.
SLOW_PATH static bool step_through_signal(Walk *walk, Caller *frame) {
    walk->is_repeatable = false;
    walk->crosses_signal = true;
    Unwinder unwinder;
    unwinder_start_at_signal(&unwinder, &walk->reader, arch_signal_context(frame->sp));
    add_frame(walk, rules_name_frame(unwinder_address(&unwinder)),
              unwinder.registers.value[REGISTER_SP]);
    if (unwinder_step(&unwinder) != UNWIND_STEPPED) {
        return false;
    }
    const Registers *registers = &unwinder.registers;
    *frame = (Caller){registers->pc, registers->value[REGISTER_SP], registers->value[REGISTER_FP]};
    return true;
}

// Goes through a whole run of generated frames. Those that are left out count towards `*depth`, so
// that the witnesses still fit. False if the walk ends here.
SLOW_PATH static bool step_through_generated(Walk *walk, Position *position, Rule rule,
                                             size_t *depth) {
    uintptr_t sound_until = 0;
    while (rule.kind == RULE_GENERATED) {
        GeneratedStep next =
            generated_code_step(rule, position->frame, &walk->reader, &sound_until);
        uintptr_t method;
        if (next.method_place != 0 && stack_read(&walk->reader, next.method_place, &method)) {
            use_fp(walk, position);
            witness(walk, position, next.method_place, method);
        }
        uint32_t frame = next.rule.frame;
        if (frame == 0 || (walk->frame_count != 0 &&
                           generated_code_repeats(frame, walk->frames[walk->frame_count - 1]))) {
            --*depth;
        } else {
            add_frame(walk, frame, position->frame.sp);
        }
        if (walk->frame_count >= *depth || next.rule.kind == RULE_UNKNOWN ||
            !step(walk, position, next.rule)) {
            return false;
        }
        uintptr_t pc = position->frame.pc;
        rule = pc != 0 ? rules_find(pc) : (Rule){.kind = RULE_OUTERMOST};
    }
    return true;
}

// The outer frames are mostly those of the walk before. Looked up by its stack pointer, a frame's
// rule can be read without waiting for its return address, which shortens each step.
FAST_PATH const Rule *find_rule(Walk *walk, uintptr_t pc, uintptr_t sp) {
    static const Rule outermost = {.kind = RULE_OUTERMOST};
    RecentRule *recent = &walk->recent_rules[sp / sizeof *recent % COUNT_OF(walk->recent_rules)];
    if (UNLIKELY(pc == 0)) {
        return &outermost;
    }
    if (UNLIKELY(recent->pc != pc)) {
        recent->rule = rules_find(pc);
        recent->pc = pc;
    }
    return &recent->rule;
}

// Does what add_frame and step would do for a run of plain frames on known pages, which is most of
// most stacks. All their tests come down to one here. Returns the rule of the frame after the run.
FAST_PATH Rule step_through_plain(Walk *walk, Position *position, size_t depth) {
    uintptr_t sp = position->frame.sp;
    uintptr_t pc = position->frame.pc;
    uintptr_t fp_place = 0;
    const uintptr_t base = position->base;
    const uintptr_t readable_end =
        sp % sizeof sp == 0 && sp >= base
            ? MIN(stack_readable_end(&walk->reader, sp), base + UINT16_MAX * sizeof sp)
            : 0;
    size_t count = walk->frame_count;
    const size_t most = MIN(depth - 1, count + WITNESS_LIMIT - walk->witness_count);
    Witness *witnesses = walk->witnesses + walk->witness_count;
    const Rule *rule;
    for (;; count++) {
        rule = find_rule(walk, arch_plain_code_address(pc), sp);
        uintptr_t cfa = sp + (uintptr_t)rule->cfa_offset;
        if (rule->kind != RULE_PLAIN || cfa > readable_end || count == most) {
            break;
        }
        uintptr_t return_place = cfa + (uintptr_t)rule->return_offset;
        uintptr_t saved_fp_place = return_place + (uintptr_t)rule->fp_offset;
        fp_place = rule->saves_fp ? saved_fp_place : fp_place;
        pc = *(const uintptr_t *)return_place;
        walk->frames[count] = rule->frame;
        walk->stack_pointers[count] = sp;
        witnesses->offset = (uint16_t)((return_place - base) / sizeof sp);
        witnesses++->value = (uint32_t)pc;
        sp = cfa;
    }
    walk->frame_count = count;
    walk->witness_count = (size_t)(witnesses - walk->witnesses);
    position->frame.pc = pc;
    position->frame.sp = sp;
    if (fp_place != 0) {
        position->frame.fp = *(const uintptr_t *)fp_place;
        position->fp_place = fp_place;
        position->fp_is_witnessed = false;
    }
    return *rule;
}

void walk_stack(Walk *walk, Caller caller, size_t depth) {
    uint64_t era = LOAD_ACQUIRE(rules_era);
    if (UNLIKELY(walk->rules_era != era)) {
        walk->rules_era = era;
        memset(walk->recent_rules, 0, sizeof walk->recent_rules);
    }
    walk->frame_count = walk->witness_count = 0;
    walk->is_repeatable = walk->is_cut = true;
    walk->depends_on_fp = walk->crosses_signal = false;
    Position position = {.frame = caller, .base = caller.sp};
    while (walk->frame_count < depth) {
        Rule rule = step_through_plain(walk, &position, depth);
        add_frame(walk, rule.frame, position.frame.sp);
        if (LIKELY(rule.kind < RULE_SIGNAL)) {
            if (walk->frame_count == depth || !step(walk, &position, rule)) {
                return;
            }
        } else if (rule.kind == RULE_GENERATED) {
            walk->frame_count -= rule.frame != 0; // it may turn out to have another name
            Position copy = position;             // the originals can then stay in registers
            size_t depth_left = depth;
            if (!step_through_generated(walk, &copy, rule, &depth_left)) {
                return;
            }
            position = copy;
            depth = depth_left;
        } else {
            Caller interrupted = position.frame;
            if (rule.kind != RULE_SIGNAL || !step_through_signal(walk, &interrupted)) {
                walk->is_cut = rule.kind != RULE_OUTERMOST;
                return;
            }
            position.frame = interrupted;
        }
    }
}
