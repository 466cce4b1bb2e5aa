#include "trace/cpython_layout.h"

#include <pthread.h>
#include <string.h>

#include "base/compiler.h"

#define OLDEST_MINOR 11
#define FINAL_RELEASE 0xF0 // a layout may still change between betas

// From 3.13, _PyRuntime begins with a table of offsets for debuggers. These are places in it.
enum { PUBLISHED_FREE_THREADED = 16, PUBLISHED_FINALIZER = 32, PUBLISHED_INTERPRETERS = 40 };

typedef struct {
    CpythonLayout layout;
    // Where this version publishes `state_top` and `frame_previous`, or 0.
    uint16_t published_state;
    uint16_t published_frame;
} Version;

static const Version versions[] = {
    {.layout = {.minor = 11,
                .runtime_finalizer = 24,
                .runtime_interpreters = 40,
                .runtime_running = 496 + 2 * sizeof(pthread_mutex_t),
                .state_thread = 152,
                .state_top = 56,
                .frame_code = 32,
                .frame_previous = 48,
                .frame_owner = 69,
                .code_first_line = 72,
                .code_first_traceable = 168,
                .code_instructions = 184,
                .ascii_data = 48,
                .string_data = 72}},
    {.layout = {.minor = 12,
                .runtime_finalizer = 24,
                .runtime_interpreters = 40,
                .state_thread = 136,
                .state_top = 56,
                .frame_previous = 8,
                .frame_owner = 70,
                .code_first_line = 68,
                .code_first_traceable = 176,
                .code_instructions = 192,
                .ascii_data = 40,
                .string_data = 56}},
    {.layout = {.minor = 13,
                .state_thread = 152,
                .state_top = 72,
                .frame_previous = 8,
                .frame_owner = 70,
                .code_first_line = 68,
                .code_first_traceable = 184,
                .code_instructions = 200,
                .ascii_data = 40,
                .string_data = 56},
     .published_state = 184,
     .published_frame = 232},
    {.layout = {.minor = 14,
                .state_thread = 152,
                .state_top = 72,
                .frame_previous = 8,
                .frame_owner = 74,
                .code_first_line = 68,
                .code_first_traceable = 192,
                .code_instructions = 208,
                .ascii_data = 40,
                .string_data = 56},
     .published_state = 208,
     .published_frame = 256},
};

static bool agrees_with_published(const Version *known, uintptr_t runtime) {
    const uint64_t *state = (const uint64_t *)(runtime + known->published_state);
    const uint64_t *frame = (const uint64_t *)(runtime + known->published_frame);
    const CpythonLayout *layout = &known->layout;
    return memcmp((const void *)runtime, "xdebugpy", strlen("xdebugpy")) == 0 &&
           cpython_word(runtime + PUBLISHED_FREE_THREADED) == 0 && state[0] == layout->state_top &&
           state[1] == layout->state_thread && frame[0] == layout->frame_previous &&
           frame[1] == layout->frame_code && frame[2] == CPYTHON_FRAME_INSTRUCTION &&
           frame[4] == layout->frame_owner;
}

bool cpython_layout_find(CpythonLayout *layout, unsigned long version, uintptr_t runtime,
                         uintptr_t code_type) {
    size_t index = (version >> 16) - (3 << 8 | OLDEST_MINOR);
    if (index >= COUNT_OF(versions) || (version & FINAL_RELEASE) != FINAL_RELEASE) {
        return false;
    }
    const Version *known = &versions[index];
    // The instructions end a code object, so this tests the size of all that comes before them.
    if (cpython_word(code_type + CPYTHON_TYPE_BASIC_SIZE) != known->layout.code_instructions ||
        (known->published_state != 0 && !agrees_with_published(known, runtime))) {
        return false;
    }
    *layout = known->layout;
    if (known->published_state != 0) {
        layout->runtime_finalizer = (uint16_t)cpython_word(runtime + PUBLISHED_FINALIZER);
        layout->runtime_interpreters = (uint16_t)cpython_word(runtime + PUBLISHED_INTERPRETERS);
    }
    return true;
}
