#include "process/runtimes.h"

#include <stdio.h>
#include <string.h>

#include "ledger/sites.h"
#include "options/active.h"
#include "reporting/run.h"
#include "reporting/survey.h"
#include "trace/exports.h"
#include "trace/hotspot.h"

#define NOTE_SIZE 256

void runtimes_meet(const struct link_map *map, Relocation relocation) {
    static const Runtime *const KNOWN[] = {&glib_runtime, &cpython_runtime, &php_runtime};
    hotspot_meet(map);
    // Without a verdict on leaks, there is nothing to gain and nothing to qualify.
    if (active_options.mode == MODE_FAST || run.is_silent) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        KNOWN[i]->meet(map, relocation);
    }
}

bool runtimes_may_switch(void) {
    return active_options.mode == MODE_DEBUG && active_options.runtimes;
}

static bool is_first_time(bool *was_said) {
    return !LOAD_RELAXED(*was_said) && !__atomic_exchange_n(was_said, true, __ATOMIC_RELAXED);
}

void runtime_note_open(Runtime *runtime) {
    if (is_first_time(&runtime->was_said_open)) {
        char note[NOTE_SIZE];
        snprintf(note, sizeof note,
                 "%s were switched to malloc, as with %s; runtimes=off leaves them", runtime->pools,
                 runtime->setting);
        ledger_note_with_forks(note);
    }
}

void runtime_note_opaque(Runtime *runtime, const char *cause) {
    if (!is_first_time(&runtime->was_said_opaque)) {
        return;
    }
    char note[NOTE_SIZE];
    if (runtimes_may_switch()) {
        snprintf(note, sizeof note, "leaks inside %s cannot be seen, because %s", runtime->pools,
                 cause);
    } else {
        snprintf(note, sizeof note, "leaks inside %s cannot be seen with %s, unless you set %s",
                 runtime->pools, active_options.mode == MODE_WATCH ? "mode=watch" : "runtimes=off",
                 runtime->setting);
    }
    survey_note_opaque_pool(note);
}

const struct link_map *runtime_that_asks(const char *name, const char *variable,
                                         const char *telltale) {
    Module module;
    return strcmp(name, variable) == 0 && module_containing((uintptr_t)name, &module) &&
                   exports_address(module.map, telltale) != NULL
               ? module.map
               : NULL;
}
