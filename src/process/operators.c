#include "process/operators.h"

#include <string.h>

#include "core/errors.h"
#include "trace/exports.h"
#include "trace/module.h"

// A plug-in names its runtime, which may name the library that has the operators (libc++abi).
#define DEPENDENCY_DEPTH 3

#define FORMS_OF_NEW(stem)                                                                         \
    {.name = (stem)}, {.name = stem "RKSt9nothrow_t"}, {.name = stem "St11align_val_t"},           \
        {.name = stem "St11align_val_tRKSt9nothrow_t"}
#define FORMS_OF_DELETE(stem)                                                                      \
    FORMS_OF_NEW(stem), {.name = stem "m"}, {.name = stem "mSt11align_val_t"}

// NOLINTNEXTLINE(bugprone-suspicious-missing-comma)
static const Redirection FORMS[] = {FORMS_OF_NEW("_Znwm"), FORMS_OF_NEW("_Znam"),
                                    FORMS_OF_DELETE("_ZdlPv"), FORMS_OF_DELETE("_ZdaPv")};

const Redirections OPERATORS = {FORMS, COUNT_OF(FORMS)};

bool operators_are_ours;

// The modules up to this one are never unloaded, and every search for a name begins with them.
static const struct link_map *last_initial;

// True while none of those modules defines an operator, so that plug-ins would bind to their own.
static bool plugins_choose_operators;

static bool defines_an_operator(const struct link_map *map) {
    Exports exports = exports_of(map);
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        if (exports_find(&exports, FORMS[i].name, NULL) != NULL) {
            return true;
        }
    }
    return false;
}

// Puddle takes the place of a whole allocator, operators and all.
static bool is_whole_allocator(const struct link_map *map) {
    return exports_address(map, "malloc") != NULL;
}

static bool replaces_an_operator(const struct link_map *map) {
    return strstr(map->l_name, "/libstdc++.so") == NULL && strstr(map->l_name, "/libc++") == NULL &&
           defines_an_operator(map) && !is_whole_allocator(map);
}

// Code that is bound from now on gets the operators that it would get alone. They reach Puddle
// through malloc and free, and may trade blocks with code that is bound to Puddle's operators.
static void give_way(void) {
    plugins_choose_operators = false;
    errors_allow_mismatches();
    bindings_withdraw(OPERATORS);
}

void operators_start(bool has_puddles_malloc) {
    bool is_replaced = false;
    bool has_runtime = false;
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        bool replaces = replaces_an_operator(map);
        is_replaced |= replaces;
        has_runtime |= !replaces && !is_whole_allocator(map) && defines_an_operator(map);
        last_initial = map;
    }
    plugins_choose_operators = !has_runtime;
    if (is_replaced && !has_runtime) {
        give_way();
    }
    STORE_RELAXED(operators_are_ours, has_puddles_malloc && !is_replaced);
}

// Looking at the caller of each new and delete would not do: a tail call hides it, and an inlined
// operator makes no call at all.
void operators_note_plugin(const struct link_map *map) {
    if (plugins_choose_operators && replaces_an_operator(map)) {
        give_way();
    }
}

static void *definition_in(const struct link_map *map, const char *name) {
    void *address = module_is_puddle(map) ? NULL : exports_address(map, name);
    // Another allocator's operators belong with its malloc, which Puddle has displaced.
    return address != NULL && !is_whole_allocator(map) ? address : NULL;
}

// Searches from the program up to `last`, or through all modules if that is NULL.
static void *first_definition(const char *name, const struct link_map *last) {
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        void *address = definition_in(map, name);
        if (address != NULL || map == last) {
            return address;
        }
    }
    return NULL;
}

static const struct link_map *module_named(const char *name) {
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        const char *slash = strrchr(map->l_name, '/');
        if (strcmp(map->l_name, name) == 0 || (slash != NULL && strcmp(slash + 1, name) == 0)) {
            return map;
        }
    }
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void *definition_at_depth(const struct link_map *map, const char *name, int depth) {
    if (depth == 0) {
        return definition_in(map, name);
    }
    const char *names = exports_of(map).names;
    void *address = NULL;
    for (const ElfW(Dyn) *entry = map->l_ld; address == NULL && entry->d_tag != DT_NULL; entry++) {
        const struct link_map *needed =
            entry->d_tag == DT_NEEDED ? module_named(names + entry->d_un.d_val) : NULL;
        address = needed != NULL ? definition_at_depth(needed, name, depth - 1) : NULL;
    }
    return address;
}

// As the loader does, it tries the initial modules, then the caller's and what that depends on.
void *operators_without_puddle(Operator *form, uintptr_t caller) {
    void *address = LOAD_RELAXED(form->remembered);
    if (address != NULL) {
        return address;
    }
    address = first_definition(form->name, last_initial);
    STORE_RELAXED(form->remembered, address);
    Module module;
    if (address == NULL && module_containing(caller, &module)) {
        for (int depth = 0; address == NULL && depth <= DEPENDENCY_DEPTH; depth++) {
            address = definition_at_depth(module.map, form->name, depth);
        }
    }
    return address != NULL ? address : first_definition(form->name, NULL);
}

bool operators_call_new_handler(uintptr_t caller) {
    typedef void Handler(void);
    typedef Handler *GetHandler(void);
    static Operator get_new_handler = {.name = "_ZSt15get_new_handlerv"};
    GetHandler *get = (GetHandler *)operators_without_puddle(&get_new_handler, caller);
    Handler *handler = get != NULL ? get() : NULL;
    if (handler != NULL) {
        handler();
    }
    return handler != NULL;
}
