#include "trace/generated_code.h"

#include "trace/hotspot.h"
#include "trace/module.h"
#include "trace/v8.h"

#define WORD ((int32_t)sizeof(uintptr_t))
#define LARGEST_FRAME (128 * KIB)
#define CONVINCING_CHAIN 128 // links; junk does not lead up the stack so many times

static GeneratedCodeNamers namers;

void generated_code_start(GeneratedCodeNamers given) {
    namers = given;
}

bool generated_code_is_at(uintptr_t address) {
    Module module;
    return namers.by_address != NULL && !module_containing(address, &module) &&
           pages_readable(address);
}

bool generated_code_may_lack_tables(uintptr_t address) {
    Module module;
    return namers.by_address != NULL &&
           (module_containing(address, &module) ? v8_is_in(module.map) : pages_readable(address));
}

uint32_t generated_code_frame(uintptr_t address) {
    return namers.by_address(address);
}

bool generated_code_repeats(uint32_t frame, uint32_t previous) {
    return frame == previous && namers.is_unnamed(frame);
}

// The frame ends in the caller's frame pointer and the return address. `gap` bytes of the caller's
// lie between those and the stack pointer that the caller had.
static Rule rule_for_frame(RuleKind kind, uintptr_t size, uintptr_t gap, uint32_t frame) {
    return (Rule){.frame = frame,
                  .cfa_offset = (int32_t)(size + gap),
                  .return_offset = -WORD - (int32_t)gap,
                  .fp_offset = -WORD,
                  .saves_fp = true,
                  .kind = (uint8_t)kind};
}

// A thread's stack ends below its descriptor. What lies beyond may be unmapped at any time.
static bool may_be_frame_pointer(uintptr_t fp, uintptr_t sp) {
    uintptr_t descriptor = arch_thread_pointer();
    return fp - sp < LARGEST_FRAME && (descriptor < sp || fp < descriptor);
}

static bool is_known_code(uintptr_t pc) {
    Module module;
    const ElfW(Phdr) *segment =
        module_containing(pc, &module) ? module_segment_at(&module, pc) : NULL;
    return segment != NULL ? (segment->p_flags & PF_X) != 0
                           : hotspot_code_at(pc).kind != HOTSPOT_NONE;
}

// Generated code may keep anything in the frame pointer's register. So it is believed only if the
// chain leads up the stack to a return address in real code. Gives the last link, or 0.
static uintptr_t check_chain(Caller frame, StackReader *reader) {
    uintptr_t link = 0;
    for (size_t count = 0; count < CONVINCING_CHAIN; count++) {
        link = frame.fp;
        if (!may_be_frame_pointer(link, frame.sp) || !stack_read(reader, link, &frame.fp) ||
            !stack_read(reader, link + WORD, &frame.pc)) {
            return 0;
        }
        if (is_known_code(frame.pc)) {
            break;
        }
        frame.sp = link + 2 * sizeof link;
    }
    return link;
}

static GeneratedStep step_interpreted(Rule unknown, Caller frame, StackReader *reader) {
    uintptr_t method_place = frame.fp - HOTSPOT_METHOD_BELOW_FP;
    uintptr_t end = frame.fp + 2 * sizeof end;
    uintptr_t method;
    uintptr_t callers_sp;
    if (!may_be_frame_pointer(method_place, frame.sp) ||
        !stack_read(reader, method_place, &method) ||
        !stack_read(reader, frame.fp - HOTSPOT_CALLERS_SP_BELOW_FP, &callers_sp) ||
        callers_sp - end >= LARGEST_FRAME) {
        return (GeneratedStep){.rule = unknown};
    }
    return (GeneratedStep){rule_for_frame(RULE_FROM_FP, end - frame.fp, callers_sp - end,
                                          namers.by_java_method(method)),
                           method_place};
}

GeneratedStep generated_code_step(Rule rule, Caller frame, StackReader *reader,
                                  uintptr_t *sound_until) {
    rule.kind = RULE_UNKNOWN;
#if !defined(__x86_64__)
    // Elsewhere a frame pointer does not tell where its frame ends, which the caller's rule needs.
    return (GeneratedStep){.rule = rule};
#endif
    HotSpotCode code = hotspot_code_at(frame.pc - 1);
    if (code.kind == HOTSPOT_INTERPRETER) {
        return step_interpreted(rule, frame, reader);
    }
    if (code.kind != HOTSPOT_NONE) { // its stubs differ with the tier, and would split sites
        rule.frame = code.method != 0 ? namers.by_java_method(code.method) : 0;
    }
    if (code.frame_size != 0 && code.frame_size < LARGEST_FRAME) {
        return (GeneratedStep){.rule =
                                   rule_for_frame(RULE_FROM_SP, code.frame_size, 0, rule.frame)};
    }
    if (frame.fp < frame.sp || frame.fp > *sound_until) {
        *sound_until = check_chain(frame, reader);
    }
    return (GeneratedStep){
        .rule = *sound_until != 0 ? rule_for_frame(RULE_FROM_FP, 2 * sizeof frame.fp, 0, rule.frame)
                                  : rule};
}
