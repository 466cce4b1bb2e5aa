#include "reporting/active_rules.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "options/active.h"
#include "os/files.h"
#include "reporting/naming.h"
#include "reporting/run.h"
#include "suppress/suppressions.h"

static Arena arena;
static Suppressions rules = {.arena = &arena};

void active_rules_start(void (*complain)(const char *message, void *context)) {
    static char path[PATH_MAX];
    static char message[PATH_MAX + 64];
    const char *name = active_options.suppressions;
    rules.only = active_options.only[0] != '\0' ? active_options.only : NULL;
    if (name[0] == '\0') {
        return;
    }
    int descriptor = run_path(path, name) ? file_open(path, O_RDONLY) : -ENAMETOOLONG;
    size_t size;
    const char *text = descriptor >= 0 ? file_read_all(descriptor, &arena, &size) : NULL;
    file_close(descriptor);
    if (text != NULL) {
        suppressions_parse(&rules, name, text, size, complain, NULL);
    } else {
        snprintf(message, sizeof message, "cannot read the suppressions in %s: %s", name,
                 descriptor < 0 ? error_name(-descriptor) : "not a readable file");
        complain(message, NULL);
    }
}

void active_rules_add(const char *origin, const char *text,
                      void (*complain)(const char *message, void *context)) {
    suppressions_parse(&rules, origin, text, strlen(text), complain, NULL);
}

bool active_rules_exist(void) {
    return rules.count != 0 || rules.only != NULL;
}

void active_rules_apply(Snapshot *snapshot) {
    bool *wanted =
        active_rules_exist() ? arena_take(snapshot->arena, snapshot->frames.count, 1) : NULL;
    if (wanted == NULL) {
        return;
    }
    for (size_t site = 1; site < snapshot->sites.count; site++) {
        const Amount *leaks = snapshot->sites.rows[site].leaks;
        if (leaks[LEAK_LOST].blocks + leaks[LEAK_INDIRECT].blocks + leaks[LEAK_POSSIBLE].blocks !=
            0) {
            naming_want_site(snapshot, site, wanted);
        }
    }
    // Errors were judged when they were found. Judging them again lets each rule tally its own.
    snapshot->process.error_total += snapshot->process.hidden_errors;
    snapshot->process.hidden_errors = 0;
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        SnapshotError *error = &snapshot->errors.rows[i];
        error->is_hidden = false;
        naming_want_error(snapshot, error, wanted);
    }
    naming_apply(snapshot, wanted, NAME_IN_FULL);
    suppressions_apply(&rules, snapshot);
}
