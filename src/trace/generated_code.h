// Steps out of frames of code that was compiled at run time and has no unwind tables. It makes a
// rule for one frame at a time, since the way out may depend on what the stack holds.
#pragma once

#include "trace/rules.h"
#include "trace/walk.h"

// These give the numbers by which stacks refer to generated code, or 0 to leave a frame out.
typedef struct {
    FrameNamer *by_address;
    FrameNamer *by_java_method; // trace/hotspot.h
    bool (*is_unnamed)(uint32_t frame);
} GeneratedCodeNamers;

// Until this is called, stacks are cut at generated code.
void generated_code_start(GeneratedCodeNamers namers);

// True of code outside every module.
bool generated_code_is_at(uintptr_t address);

// The same for an address that no unwind table covers, which may also lie in a runtime's module.
bool generated_code_may_lack_tables(uintptr_t address);

// Returns the frame's number, for an address that one of the two tests above has accepted.
uint32_t generated_code_frame(uintptr_t address);

// One frame stands for a whole run of unnamed ones, whose length varies with inlining.
bool generated_code_repeats(uint32_t frame, uint32_t previous);

typedef struct {
    Rule rule;              // RULE_FROM_SP, RULE_FROM_FP, or RULE_UNKNOWN if there is no way on
    uintptr_t method_place; // a word of the stack that the frame's name depends on, or 0
} GeneratedStep;

// `*sound_until` is 0 at the start of a walk. It saves checking one chain of frames many times.
GeneratedStep generated_code_step(Rule rule, Caller frame, StackReader *reader,
                                  uintptr_t *sound_until);
