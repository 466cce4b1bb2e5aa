#include "core/jit_frames.h"

#include <string.h>

#include "core/perf_map.h"
#include "core/perf_map_line.h"
#include "core/stacks.h"
#include "ledger/sites.h"
#include "trace/generated_code.h"
#include "trace/hotspot.h"

#define NAME_LIMIT 1024
#define METHOD_SLOTS 16384

// A signal's handler may allocate while its thread holds the lock.
#define PATIENCE SECOND

// This lock guards the perf map and the buffers, and comes before those of core_each_lock.
ZEROED_BY_FORK static Lock lock;
static char function[NAME_LIMIT];
static char file[NAME_LIMIT];

// Part of the address of a method in the high half, and its frame in the low one.
static uint64_t recent_methods[METHOD_SLOTS];

static uint32_t unnamed; // 0 until it is needed

static uint32_t unnamed_frame(void) {
    if (LOAD_ACQUIRE(unnamed) == 0) {
        STORE_RELEASE(unnamed, ledger_named_frame(FRAME_JIT, "<generated code>", "", 0));
    }
    return LOAD_ACQUIRE(unnamed);
}

static bool is_unnamed(uint32_t frame) {
    return frame == LOAD_RELAXED(unnamed);
}

static const char *terminated(Span text, char buffer[NAME_LIMIT]) {
    size_t size = MIN(text.size, NAME_LIMIT - 1);
    buffer[size] = '\0';
    return size != 0 ? memcpy(buffer, text.start, size) : buffer;
}

static uint32_t frame_of_name(Span text) {
    JitName name = jit_name_parse(text);
    if (name.role != JIT_FUNCTION) {
        return name.role == JIT_HELPER ? 0 : unnamed_frame();
    }
    return ledger_named_frame(FRAME_JIT, terminated(name.function, function),
                              terminated(name.file, file), name.line);
}

// 0 for a helper that stacks leave out.
static uint32_t frame_at(uintptr_t address) {
    if (!lock_acquire_within(&lock, PATIENCE)) {
        return unnamed_frame();
    }
    PerfMapAnswer answer = perf_map_find(address);
    uint32_t frame = answer.name.size != 0 ? frame_of_name(answer.name) : unnamed_frame();
    lock_release(&lock);
    if (answer.outdates_answers) {
        rules_forget();
        stacks_forget_trails();
    }
    return frame;
}

static uint32_t frame_of_java_method(uintptr_t method) {
    uint64_t hash = hash_step(hash_step(0, method), 0);
    uint64_t *slot = &recent_methods[(hash >> 32) % METHOD_SLOTS];
    uint64_t key = (uint64_t)(uint32_t)(method / sizeof method) << 32;
    uint64_t recent = LOAD_ACQUIRE(*slot);
    if (recent != 0 && (recent ^ key) <= UINT32_MAX) {
        return (uint32_t)recent;
    }
    if (!lock_acquire_within(&lock, PATIENCE)) {
        return unnamed_frame();
    }
    uint32_t frame = hotspot_method_name(method, function, sizeof function)
                         ? ledger_named_frame(FRAME_JIT, function, "", 0)
                         : unnamed_frame();
    lock_release(&lock);
    STORE_RELEASE(*slot, key | frame);
    return frame;
}

void jit_frames_start(void) {
    generated_code_start((GeneratedCodeNamers){frame_at, frame_of_java_method, is_unnamed});
}
