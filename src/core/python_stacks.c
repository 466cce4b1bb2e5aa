#include "core/python_stacks.h"

#include <stdio.h>
#include <string.h>

#include "core/record_extension.h"
#include "core/stacks.h"
#include "ledger/sites.h"
#include "os/own_memory.h"
#include "trace/cpython_code.h"
#include "trace/cpython_stack.h"

#define MEMO_LOG2 16
#define GENERATIONS_LOG2 14

// Rows of the ledger, by keys that threads share without a lock. A word holds a row's number, below
// the 42 bits of its key that follow those which chose the word.
typedef struct {
    uint64_t words[1 << MEMO_LOG2];
} Memo;

typedef struct {
    Memo tallies;
    Memo frames;
    // An instruction's address stands for its function and line only until its code object is
    // freed. That advances one of these counts, which goes into every key with the address.
    uint32_t generations[1 << GENERATIONS_LOG2];
} Memory;

static Memory *memory; // NULL until an interpreter is met
static uint32_t interpreter_row;

// Set for good when a code object turns up in a pool of CPython's own, where it can be freed
// unseen. Keys are then made from the contents of code objects, which is slower.
static bool is_keyed_by_contents;

FAST_PATH uint64_t *memo_word(Memo *memo, uint64_t key) {
    return &memo->words[key >> (64 - MEMO_LOG2)];
}

FAST_PATH uint64_t memo_check(uint64_t key) {
    return key << MEMO_LOG2 & ~(uint64_t)(LEDGER_ROW_LIMIT - 1);
}

FAST_PATH uint32_t memo_find(Memo *memo, uint64_t key) {
    uint64_t row = LOAD_ACQUIRE(*memo_word(memo, key)) ^ memo_check(key);
    return row < LEDGER_ROW_LIMIT ? (uint32_t)row : 0;
}

static void memo_add(Memo *memo, uint64_t key, uint32_t row) {
    if (row < LEDGER_ROW_LIMIT) {
        STORE_RELEASE(*memo_word(memo, key), memo_check(key) | row);
    }
}

FAST_PATH uint32_t *generation_of(uintptr_t code) {
    return &memory->generations[hash_step(0, code) >> (64 - GENERATIONS_LOG2)];
}

FAST_PATH uint64_t key_by_address(CpythonStep step) {
    return step.instruction + step.is_generator +
           LOAD_RELAXED(*generation_of(step.code)) * 0xD6E8FEB86659FD93ULL;
}

static void note_unread(CpythonKind kind, unsigned long version) {
    char name[32] = "older than 3.11";
    if (version != 0) {
        snprintf(name, sizeof name, "%lu.%lu.%lu", version >> 24 & 0xFF, version >> 16 & 0xFF,
                 version >> 8 & 0xFF);
    }
    char sentence[192];
    snprintf(sentence, sizeof sentence, "stacks have no frames of Python (%s): %s", name,
             kind == CPYTHON_SECOND
                 ? "Puddle reads only the first of several interpreter libraries"
                 : "Puddle reads the final releases of 3.11 to 3.14, but not free-threaded builds");
    ledger_note_with_forks(sentence);
}

// A guarded block that was freed some time ago is in no puddle.
static bool is_guarded(uintptr_t state) {
    Block block;
    return block_containing(state, NULL, &block) ? block_is_guarded(block)
                                                 : !range_holds(cpython.runtime, state);
}

void python_stacks_meet(const struct link_map *map, uint32_t row) {
    unsigned long version = 0;
    CpythonKind kind = cpython_meet(map, &version);
    if (kind == CPYTHON_READABLE) {
        cpython.is_guarded = active_options.guard.enabled ? is_guarded : NULL;
        STORE_RELAXED(interpreter_row, row);
        STORE_RELEASE(memory, memory != NULL ? memory : own_reserve(sizeof *memory));
    } else if (kind != CPYTHON_NONE && is_checking()) {
        note_unread(kind, version);
    }
}

// Sees to it that the code object cannot be freed unseen. Some are variables of the interpreter.
static bool watch_code(uintptr_t code) {
    Block block;
    if (!block_containing(code, NULL, &block)) {
        Module module;
        return module_containing(code, &module);
    }
    if (!is_checking() || (uintptr_t)block.start != code) {
        return false;
    }
    Record record = extension_attach(block_record(block));
    if (extension_of(record) != NULL) {
        extension_of(record)->release_count = generation_of(code);
        block_set_record(block, record);
    }
    return extension_of(record) != NULL;
}

static uint32_t add_to_ledger(CpythonStep step, uintptr_t state) {
    CpythonNames *names = own_allocate(sizeof *names);
    if (names == NULL) {
        return 0;
    }
    cpython_code_names(step.code, names);
    uint32_t line = cpython_code_line(step);
    uint32_t frame = cpython_has_abandoned(state)
                         ? 0
                         : ledger_named_frame(FRAME_PYTHON, names->function, names->file, line);
    own_release(names, sizeof *names);
    return frame;
}

// The ledger's frame, or 0 to leave it out. Clears `*is_walk_lasting` unless the same key would
// always give the same answer.
static uint32_t frame_of(const CpythonCursor *cursor, CpythonStep step, bool *is_walk_lasting) {
    if (!cpython_code_is_whole(cursor, step)) {
        *is_walk_lasting = false;
        return 0;
    }
    uint64_t epoch = hash_step(0, LOAD_RELAXED(trail_epoch));
    bool is_by_contents = LOAD_RELAXED(is_keyed_by_contents);
    uint64_t key =
        hash_step(epoch, is_by_contents ? cpython_code_hash(step) : key_by_address(step));
    uint32_t frame = memo_find(&memory->frames, key);
    if (frame != 0) {
        return frame;
    }
    bool is_lasting = is_by_contents || (!cursor->is_wary && watch_code(step.code));
    if (!is_lasting && !cursor->is_wary) {
        STORE_RELAXED(is_keyed_by_contents, true);
    }
    if (cpython_code_has_begun(step)) {
        frame = add_to_ledger(step, cursor->state);
        is_lasting &= frame != 0;
    }
    if (is_lasting && frame != 0) {
        memo_add(&memory->frames, key, frame);
    }
    *is_walk_lasting &= is_lasting;
    return frame;
}

static bool passes_through_interpreter(const Walk *walk) {
    for (size_t i = 0; i < walk->frame_count; i++) {
        if (ledger_frame_module(ledger_row(TABLE_FRAMES, walk->frames[i])) ==
            LOAD_RELAXED(interpreter_row)) {
            return true;
        }
    }
    return false;
}

// Drops the outermost frame if there is no room. False if that would be the new one.
static bool insert_frame(Walk *walk, size_t at, uint32_t frame) {
    if (walk->frame_count == active_options.depth) {
        walk->is_cut = true;
        if (at == walk->frame_count) {
            return false;
        }
        walk->frame_count--;
    }
    memmove(&walk->frames[at + 1], &walk->frames[at], (walk->frame_count - at) * sizeof frame);
    walk->frames[at] = frame;
    walk->frame_count++;
    return true;
}

static PythonFrames weave(Walk *walk, CpythonStack *stack) {
    size_t native_count = walk->frame_count;
    size_t read = 0;
    size_t added = 0;
    bool is_lasting = true;
    for (size_t i = 0; i + 1 < native_count && i + added < walk->frame_count; i++) {
        Range native = {walk->stack_pointers[i], walk->stack_pointers[i + 1]};
        for (CpythonStep step; cpython_stack_next(stack, native, &step);) {
            is_lasting &= ++read <= active_options.depth; // a key stands for no more
            uint32_t frame = frame_of(&stack->cursor, step, &is_lasting);
            if (frame != 0 && !insert_frame(walk, i + added + 1, frame)) {
                break;
            }
            added += frame != 0;
        }
    }
    return read == 0 ? PYTHON_NO_FRAMES : is_lasting ? PYTHON_FRAMES : PYTHON_FRAMES_THIS_TIME;
}

PythonFrames python_stacks_weave(Walk *walk) {
    if (!cpython_is_present() || LOAD_ACQUIRE(memory) == NULL ||
        !passes_through_interpreter(walk)) {
        return PYTHON_NO_FRAMES;
    }
    Range extent = {walk->stack_pointers[0], walk->stack_pointers[walk->frame_count - 1]};
    CpythonStack stack;
    return cpython_stack_open(&stack, extent, walk->crosses_signal) ||
                   (cpython_find_key() && cpython_stack_open(&stack, extent, walk->crosses_signal))
               ? weave(walk, &stack)
               : PYTHON_NO_FRAMES;
}

// 0 if a code object is not whole.
FAST_PATH uint64_t add_state_to_key(uint64_t key, uintptr_t state, bool is_by_contents) {
    CpythonCursor cursor = cpython_open_cursor(state, false);
    size_t left = active_options.depth;
    for (CpythonStep step; left != 0 && cpython_step(&cursor, &step);) {
        if (step.anchor != 0) {
            key = hash_step(key, step.anchor);
            continue;
        }
        if (is_by_contents && !cpython_code_is_whole(&cursor, step)) {
            return 0;
        }
        key = hash_step(key, is_by_contents ? cpython_code_hash(step) : key_by_address(step));
        left--;
    }
    return key;
}

SLOW_PATH static uint64_t key_of_any_states(uint64_t key) {
    CpythonStates states = cpython_find_states(false);
    if (states.is_doubtful || (states.inner | states.outer) == 0) {
        return 0;
    }
    bool is_by_contents = LOAD_RELAXED(is_keyed_by_contents);
    key = states.inner != 0 ? add_state_to_key(key, states.inner, is_by_contents) : key;
    return states.outer != 0 && key != 0 ? add_state_to_key(key, states.outer, is_by_contents)
                                         : key;
}

// 0 if the Python frames cannot be read without a walk.
FAST_PATH uint64_t key_of_frames(uint64_t seed) {
    uintptr_t state = cpython_usual_state();
    return LIKELY(state != 0 && !LOAD_RELAXED(is_keyed_by_contents))
               ? add_state_to_key(seed, state, false)
               : key_of_any_states(seed);
}

uint32_t python_stacks_digest(const Walk *walk) {
    uint64_t hash = walk->is_cut;
    for (size_t i = 0; i < walk->frame_count; i++) {
        hash = hash_step(hash, walk->frames[i]);
    }
    return (uint32_t)(hash >> 32);
}

uint32_t python_stacks_recall(uint64_t seed) {
    uint64_t key = key_of_frames(seed);
    return key != 0 ? memo_find(&memory->tallies, key) : 0;
}

void python_stacks_remember(uint64_t seed, uint32_t tally) {
    uint64_t key = key_of_frames(seed);
    if (key != 0) {
        memo_add(&memory->tallies, key, tally);
    }
}
