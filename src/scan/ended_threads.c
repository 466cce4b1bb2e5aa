#include "scan/ended_threads.h"

#include <pthread.h>
#include <sys/param.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "scan/reading.h"

#define TABLE_LOG2 10
#define DESCRIPTOR_REACH 1536 // no glibc's thread descriptor is smaller
#define JOINED (-1)           // what pthread_join leaves in place of the thread's id

// Descriptors by hash. A collision loses one, whose stack then counts as a root.
static uintptr_t descriptors[1 << TABLE_LOG2];
static size_t id_index;
// Holds its own address once the thread has ended. libc clears it when it reuses the stack.
static THREAD_LOCAL uintptr_t seal;

void ended_threads_note(int id) {
    const int *descriptor = (const int *)pthread_self();
    for (size_t i = 0; LOAD_RELAXED(id_index) == 0 && i < DESCRIPTOR_REACH / sizeof id; i++) {
        if (descriptor[i] == id) {
            STORE_RELAXED(id_index, i);
        }
    }
    seal = (uintptr_t)&seal;
    STORE_RELAXED(descriptors[hash_step(0, (uintptr_t)descriptor) >> (64 - TABLE_LOG2)],
                  (uintptr_t)descriptor);
}

bool mapping_is_guarded_stack(const AddressSpace *space, const Mapping *mapping) {
    return mapping != space->list && mapping->anonymous && !mapping[-1].readable &&
           mapping[-1].range.end == mapping->range.start;
}

// Until then the descriptor holds the thread's result. A detached thread is its own joiner.
static bool is_joined_or_detached(uintptr_t descriptor) {
    const int *id = (const int *)descriptor + id_index;
    const uintptr_t *past = (const uintptr_t *)(descriptor + DESCRIPTOR_REACH);
    bool is_detached = false;
    for (const uintptr_t *word = (const uintptr_t *)round_up((uintptr_t)id, sizeof *word);
         word < past; word++) {
        is_detached |= *word == descriptor;
    }
    return id_index != 0 && (*id == JOINED || is_detached);
}

void ended_threads_each(const AddressSpace *space, void (*visit)(Range dead, void *context),
                        void *context) {
    uintptr_t seal_offset = (uintptr_t)&seal - (uintptr_t)pthread_self();
    for (size_t i = 0; id_index != 0 && i < COUNT_OF(descriptors); i++) {
        uintptr_t descriptor = descriptors[i];
        uintptr_t its_seal = descriptor + seal_offset;
        Range top = {MIN(descriptor, its_seal),
                     MAX(descriptor + DESCRIPTOR_REACH, its_seal + sizeof seal)};
        if (descriptor == 0 || !reading_is_allowed(space, top)) {
            continue;
        }
        const Mapping *mapping = address_space_after(space, descriptor);
        if (mapping_is_guarded_stack(space, mapping) && *(const uintptr_t *)its_seal == its_seal) {
            visit((Range){mapping->range.start, is_joined_or_detached(descriptor)
                                                    ? round_up(top.end, page_size())
                                                    : descriptor},
                  context);
        }
    }
}
