// The CPython interpreter in this process, and this thread's states in it. Puddle only reads them,
// and reads only frames that this very thread is running. No other thread changes those, and they
// keep their code objects alive, so it makes no difference who holds the GIL.
#pragma once

#include <pthread.h>

#include "base/compiler.h"
#include "trace/cpython_layout.h"
#include "trace/module.h"

typedef struct {
    const struct link_map *map; // NULL unless an interpreter with a known layout is loaded
    CpythonLayout layout;
    Range runtime; // _PyRuntime, which holds the main interpreter and its first thread's state
    uintptr_t code_type;
    unsigned key; // the pthread key under which it keeps each thread's state
    // Set only if there are guard pages. True of a state that would be unreadable once freed.
    bool (*is_guarded)(uintptr_t state);
} Cpython;

extern INTERNAL Cpython cpython;

FAST_PATH bool cpython_is_present(void) {
    return LOAD_ACQUIRE(cpython.map) != NULL;
}

typedef enum {
    CPYTHON_NONE,
    CPYTHON_READABLE,
    CPYTHON_UNKNOWN, // its version, or the way in which it was built
    CPYTHON_SECOND,  // another one is being read
} CpythonKind;

// Starts to read the interpreter in a module, if it has one. `*version` is then its Py_Version, or
// 0 before 3.11. One thread at a time.
CpythonKind cpython_meet(const struct link_map *map, unsigned long *version);

// The module is being unloaded.
void cpython_forget(const struct link_map *map);

// Addresses of PyThreadState, or 0. A thread has two while it runs code in a subinterpreter.
typedef struct {
    uintptr_t inner;
    uintptr_t outer;
    bool is_doubtful; // either may be running on another thread: see cpython_keep_own_states
} CpythonStates;

// With `is_wary` it tests even a state that was readable last time.
CpythonStates cpython_find_states(bool is_wary);

// This thread's latest state in the main interpreter. It is inverted, since a stale pointer could
// hide a leak.
extern INTERNAL THREAD_LOCAL uintptr_t cpython_inverted_main_state;

// In 3.11 the key does not tell when a thread moves to a subinterpreter.
FAST_PATH bool cpython_key_may_mislead(void) {
    const uintptr_t *interpreters =
        (const uintptr_t *)(cpython.runtime.start + cpython.layout.runtime_interpreters);
    return cpython.layout.runtime_running != 0 &&
           LOAD_RELAXED(interpreters[0]) != LOAD_RELAXED(interpreters[1]);
}

// For a thread that is running Python code: its only state, if cpython_find_states has found that
// before. Otherwise 0.
FAST_PATH uintptr_t cpython_usual_state(void) {
    uintptr_t state = (uintptr_t)pthread_getspecific(LOAD_RELAXED(cpython.key));
    return state == ~cpython_inverted_main_state && !cpython_key_may_mislead() ? state : 0;
}

// Looks for `key` among all of the process's keys, which takes thousands of instructions. It
// succeeds on a thread that has a state in the main interpreter.
bool cpython_find_key(void);

// Leaves only the states whose innermost call lies in `stack`.
void cpython_keep_own_states(CpythonStates *states, Range stack);

// 0 if it cannot be read.
uintptr_t cpython_guarded_word(uintptr_t address);

// The thread that ends the interpreter frees the states of daemon threads while they run, so a
// state can be freed at any moment. That leaves it readable, unless it has a guard page.
FAST_PATH uintptr_t cpython_state_word(uintptr_t state, size_t offset) {
    return UNLIKELY(cpython.is_guarded != NULL) && cpython.is_guarded(state)
               ? cpython_guarded_word(state + offset)
               : LOAD_RELAXED(*(const uintptr_t *)(state + offset));
}

// What was read of a state is sound if this is false afterwards.
FAST_PATH bool cpython_has_abandoned(uintptr_t state) {
#ifndef __SANITIZE_THREAD__ // GCC refuses fences under ThreadSanitizer
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
    uintptr_t finalizer = LOAD_RELAXED(
        *(const uintptr_t *)(cpython.runtime.start + cpython.layout.runtime_finalizer));
    return finalizer != 0 && finalizer != state;
}
