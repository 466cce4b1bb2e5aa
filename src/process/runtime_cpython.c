// CPython's small-object allocator. It cuts objects from arenas, and turns to malloc when it can
// get no arena. So Puddle installs an arena allocator that refuses. That does what
// PYTHONMALLOC=malloc does, but also under -I, -E and -X dev and in an isolated embedding, and it
// leaves sys.getallocatedblocks() and any allocator hooks of the program's working.
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "os/own_memory.h"
#include "process/runtimes.h"
#include "scan/cpython_objects.h"
#include "trace/exports.h"

#define SMALLEST_ARENA (256 * KIB)
#define ARENA_CALLER_LIMIT 8 // the compiler may have inlined CPython's one call in several places

// PyObjectArenaAllocator.
typedef struct {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *memory, size_t size);
} ArenaAllocator;

// From 3.11 the stacks of Python frames come from the same allocator, and must never be refused.
// One may be as large as an arena. But every request that comes before the first stack is for an
// arena, so Puddle learns from those where in CPython's code arenas are asked for.
typedef struct {
    ArenaAllocator original;
    const char *(*allocator_name)(void); // may be NULL
    bool refuses;
    bool has_run_code;
    size_t arena_size;
    size_t caller_count;
    uintptr_t arena_callers[ARENA_CALLER_LIMIT];
} Interpreter;

static bool is_arena_caller(const Interpreter *interpreter, uintptr_t caller) {
    for (size_t i = 0; i < interpreter->caller_count; i++) {
        if (interpreter->arena_callers[i] == caller) {
            return true;
        }
    }
    return false;
}

// No arena was asked for, so the objects come from elsewhere: perhaps from mimalloc.
static void check_other_allocator(const Interpreter *interpreter) {
    const char *name = interpreter->allocator_name != NULL ? interpreter->allocator_name() : NULL;
    if (name != NULL && strstr(name, "malloc") != name) {
        runtime_note_opaque(&cpython_runtime, "it uses an allocator that Puddle cannot switch");
    }
}

// Only one thread uses an interpreter until it has run some code.
static void learn_from_request(Interpreter *interpreter, size_t size, uintptr_t caller) {
    if (size < SMALLEST_ARENA) {
        interpreter->has_run_code = true;
        if (interpreter->caller_count == 0) {
            check_other_allocator(interpreter);
        }
    } else if (!is_arena_caller(interpreter, caller) &&
               interpreter->caller_count < ARENA_CALLER_LIMIT) {
        interpreter->arena_size = size;
        interpreter->arena_callers[interpreter->caller_count++] = caller;
        if (interpreter->refuses) {
            runtime_note_open(&cpython_runtime);
        }
    }
}

SLOW_PATH static void *consider_request(Interpreter *interpreter, size_t size, uintptr_t caller) {
    if (!interpreter->has_run_code) {
        learn_from_request(interpreter, size, caller);
    }
    if (size == interpreter->arena_size) {
        if (interpreter->refuses && is_arena_caller(interpreter, caller)) {
            return NULL;
        }
        runtime_note_opaque(&cpython_runtime, interpreter->refuses
                                                  ? "it may have got an arena all the same"
                                                  : "PYTHONMALLOC or PYTHONMALLOCSTATS is set");
    }
    return interpreter->original.allocate(interpreter->original.context, size);
}

// CPython asks again for every small object.
static void *allocate_arena(void *context, size_t size) {
    Interpreter *interpreter = context;
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);
    return interpreter->refuses && size == interpreter->arena_size &&
                   caller == interpreter->arena_callers[0]
               ? NULL
               : consider_request(interpreter, size, caller);
}

static void release_arena(void *context, void *memory, size_t size) {
    const Interpreter *interpreter = context;
    interpreter->original.release(interpreter->original.context, memory, size);
}

// To CPython an empty variable is unset. PYTHONMALLOCSTATS would print at every refusal.
static bool user_wants_arenas(void) {
    const char *choice = getenv("PYTHONMALLOC");
    const char *statistics = getenv("PYTHONMALLOCSTATS");
    return (choice != NULL && choice[0] != '\0' && strstr(choice, "malloc") != choice) ||
           (statistics != NULL && statistics[0] != '\0');
}

static void take_over_arenas(const struct link_map *map) {
    typedef void Accessor(ArenaAllocator *);
    Accessor *get = (Accessor *)exports_address(map, "PyObject_GetArenaAllocator");
    Accessor *set = (Accessor *)exports_address(map, "PyObject_SetArenaAllocator");
    int (*is_initialized)(void) = (int (*)(void))exports_address(map, "Py_IsInitialized");
    if (get == NULL || set == NULL || is_initialized == NULL) {
        return;
    }
    ArenaAllocator present;
    get(&present);
    if (present.allocate == allocate_arena) {
        return;
    }
    if (is_initialized()) {
        runtime_note_opaque(&cpython_runtime, "it runs on an arena allocator that is not Puddle's");
        return;
    }
    Interpreter *interpreter = own_allocate(sizeof *interpreter);
    if (interpreter == NULL) {
        runtime_note_opaque(&cpython_runtime, "memory ran out");
        return;
    }
    *interpreter = (Interpreter){.original = present,
                                 .allocator_name = (const char *(*)(void))exports_address(
                                     map, "_PyMem_GetCurrentAllocatorName"),
                                 .refuses = runtimes_may_switch() && !user_wants_arenas()};
    set(&(ArenaAllocator){interpreter, allocate_arena, release_arena});
    cpython_objects_expect(exports_address(map, "PyUnicode_Type"));
}

// However it is configured, CPython asks for the locale before it makes its first object. It does
// so again when it starts anew after Py_Finalize, which may have reset its allocators.
static char *notice_start(int category, const char *locale) {
    Module module;
    if (module_containing((uintptr_t)__builtin_return_address(0), &module)) {
        take_over_arenas(module.map);
    }
    return setlocale(category, locale);
}

static void meet(const struct link_map *map, Relocation relocation) {
    if (exports_address(map, "Py_IsInitialized") == NULL) {
        return;
    }
    if (exports_address(map, "PyObject_SetArenaAllocator") != NULL) {
        bindings_divert(map, relocation, "setlocale", (void *)notice_start);
    } else {
        runtime_note_opaque(&cpython_runtime, "it is older than 3.4");
    }
}

Runtime cpython_runtime = {
    .pools = "CPython's small-object pools", .setting = "PYTHONMALLOC=malloc", .meet = meet};
