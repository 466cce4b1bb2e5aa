#include "trace/cpython.h"

#include <limits.h>
#include <sys/uio.h>

#include "os/system_call.h"
#include "trace/exports.h"

Cpython cpython;

THREAD_LOCAL uintptr_t cpython_inverted_main_state;

// This thread's latest state in any interpreter, which is known to be readable. It is inverted too.
static THREAD_LOCAL uintptr_t inverted_keyed_state;

// A program that is not position-independent has its own copy of each variable that it refers to.
static Range variable_of(const struct link_map *map, const char *name) {
    const struct link_map *holders[] = {modules_first(), map};
    bool is_copied = exports_address(holders[0], "PyEval_EvalCode") == NULL;
    for (size_t i = is_copied ? 0 : 1; i < COUNT_OF(holders); i++) {
        Exports exports = exports_of(holders[i]);
        const ElfW(Sym) *symbol = exports_find(&exports, name, NULL);
        if (symbol != NULL) {
            uintptr_t start = exports.bias + symbol->st_value;
            return (Range){start, start + symbol->st_size};
        }
    }
    return (Range){0};
}

CpythonKind cpython_meet(const struct link_map *map, unsigned long *version) {
    if (exports_address(map, "PyEval_EvalCode") == NULL) {
        return CPYTHON_NONE;
    }
    uintptr_t version_at = variable_of(map, "Py_Version").start;
    *version = version_at != 0 ? cpython_word(version_at) : 0;
    if (cpython_is_present()) {
        return cpython.map == map ? CPYTHON_READABLE : CPYTHON_SECOND;
    }
    cpython.runtime = variable_of(map, "_PyRuntime");
    cpython.code_type = variable_of(map, "PyCode_Type").start;
    if (cpython.runtime.start == 0 || cpython.code_type == 0 ||
        !cpython_layout_find(&cpython.layout, *version, cpython.runtime.start, cpython.code_type)) {
        return CPYTHON_UNKNOWN;
    }
    STORE_RELAXED(cpython.key, PTHREAD_KEYS_MAX);
    STORE_RELEASE(cpython.map, map);
    return CPYTHON_READABLE;
}

void cpython_forget(const struct link_map *map) {
    if (cpython.map == map) {
        STORE_RELEASE(cpython.map, NULL);
    }
}

uintptr_t cpython_guarded_word(uintptr_t address) {
    uintptr_t word = 0;
    struct iovec to = {&word, sizeof word};
    struct iovec from = {(void *)address, sizeof word};
    SYSTEM_CALL(SYS_process_vm_readv, SYSTEM_CALL(SYS_gettid), &to, 1, &from, 1, 0);
    return word;
}

static bool is_in_main_interpreter(uintptr_t state) {
    return range_holds(cpython.runtime, cpython_state_word(state, CPYTHON_STATE_INTERPRETER));
}

static bool can_read_state(uintptr_t state) {
    uintptr_t last = state + cpython.layout.state_thread;
    return range_holds(cpython.runtime, last) ||
           (state % sizeof state == 0 && pages_readable(state) &&
            ((state ^ last) < SMALLEST_PAGE_SIZE || pages_readable(last)));
}

// A key that CPython has given up may have come to hold anything.
FAST_PATH bool is_own_state(uintptr_t state, bool is_wary) {
    return state != 0 && (!is_wary || can_read_state(state)) &&
           cpython_state_word(state, cpython.layout.state_thread) == (uintptr_t)pthread_self();
}

// The key's place in _PyRuntime depends on the processor and on the patch release.
bool cpython_find_key(void) {
    for (unsigned key = 0; key < PTHREAD_KEYS_MAX; key++) {
        uintptr_t state = (uintptr_t)pthread_getspecific(key);
        if (is_own_state(state, true) && is_in_main_interpreter(state)) {
            STORE_RELAXED(cpython.key, key);
            return true;
        }
    }
    return false;
}

// In 3.11 the key keeps a thread's first state, and one variable says which state holds the GIL.
// The main interpreter follows that variable, which confirms its place.
static CpythonStates states_before_3_12(uintptr_t first) {
    uintptr_t main_interpreter =
        cpython_word(cpython.runtime.start + cpython.layout.runtime_interpreters + sizeof first);
    const uintptr_t *running =
        (const uintptr_t *)(cpython.runtime.start + cpython.layout.runtime_running);
    uintptr_t inner = running[1] == main_interpreter ? LOAD_RELAXED(running[0]) : 0;
    return (CpythonStates){
        .inner = inner != first ? inner : 0, .outer = first, .is_doubtful = true};
}

CpythonStates cpython_find_states(bool is_wary) {
    uintptr_t keyed = (uintptr_t)pthread_getspecific(LOAD_RELAXED(cpython.key));
    if (keyed == 0) {
        return (CpythonStates){0};
    }
    uintptr_t main_state = ~cpython_inverted_main_state;
    uintptr_t state = is_own_state(keyed, is_wary || keyed != ~inverted_keyed_state) ? keyed : 0;
    inverted_keyed_state = ~state;
    if (state != 0 && is_in_main_interpreter(state)) {
        cpython_inverted_main_state = ~state;
    } else if (cpython.layout.runtime_running == 0) {
        bool has_outer = cpython_inverted_main_state != 0 && is_own_state(main_state, true) &&
                         is_in_main_interpreter(main_state);
        return (CpythonStates){.inner = state, .outer = has_outer ? main_state : 0};
    }
    return state != 0 && cpython_key_may_mislead() ? states_before_3_12(state)
                                                   : (CpythonStates){.outer = state};
}

static uintptr_t state_if_on(uintptr_t state, Range stack) {
    if (state == 0 || !can_read_state(state)) {
        return 0;
    }
    uintptr_t top = cpython_state_word(state, cpython.layout.state_top);
    return top >= stack.start && top < stack.end ? state : 0;
}

void cpython_keep_own_states(CpythonStates *states, Range stack) {
    states->inner = state_if_on(states->inner, stack);
    states->outer = state_if_on(states->outer, stack);
}
