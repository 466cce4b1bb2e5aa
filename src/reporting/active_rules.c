#include "reporting/active_rules.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "options/active.h"
#include "options/span.h"
#include "os/files.h"
#include "reporting/naming.h"
#include "reporting/run.h"
#include "snapshot/measure.h"
#include "snapshot/wanted_frames.h"
#include "suppress/suppressions.h"

static Arena arena;
static Suppressions rules = {.arena = &arena};

static void read_file(Span path_given, void (*complain)(const char *message, void *context)) {
    static char name[PATH_MAX];
    static char resolved[PATH_MAX];
    static char message[PATH_MAX + 64];
    snprintf(name, sizeof name, "%.*s", SPAN_ARGUMENTS(path_given));
    int descriptor = run_path(resolved, name) ? file_open(resolved, O_RDONLY) : -ENAMETOOLONG;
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

void active_rules_start(void (*complain)(const char *message, void *context)) {
    rules.only = active_options.only[0] != '\0' ? active_options.only : NULL;
    for (Span paths = span_of(active_options.suppressions); paths.size != 0;) {
        read_file(span_take_until(&paths, '\n'), complain);
    }
}

void active_rules_add(const char *origin, const char *text,
                      void (*complain)(const char *message, void *context)) {
    suppressions_parse(&rules, origin, text, strlen(text), complain, NULL);
}

bool active_rules_exist(void) {
    return rules.count != 0 || rules.only != NULL;
}

// The frames of the findings that are not hidden, or NULL if memory ran out.
static bool *shown_frames(const Snapshot *snapshot) {
    bool *wanted = arena_take(snapshot->arena, snapshot->frames.count, sizeof *wanted);
    for (size_t i = 1; wanted != NULL && i < snapshot->sites.count; i++) {
        for (LeakKind kind = LEAK_LOST; kind < LEAK_REACHABLE; kind++) {
            if (site_leaks(&snapshot->sites.rows[i], kind).blocks != 0) {
                wanted_frames_add_stack(wanted, snapshot, &snapshot->sites.rows[i]);
            }
        }
    }
    for (size_t i = 0; wanted != NULL && i < snapshot->errors.count; i++) {
        if (!snapshot->errors.rows[i].is_hidden) {
            wanted_frames_add_error(wanted, snapshot, &snapshot->errors.rows[i]);
        }
    }
    return wanted;
}

void active_rules_apply(Snapshot *snapshot) {
    if (!active_rules_exist()) {
        return;
    }
    // Errors were judged when they were found. Judging them again lets each rule tally its own.
    snapshot->process.error_total += snapshot->process.hidden_errors;
    snapshot->process.hidden_errors = 0;
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        snapshot->errors.rows[i].is_hidden = false;
    }
    naming_apply(snapshot, shown_frames(snapshot), NAME_IN_FULL);
    suppressions_try(&rules, snapshot);
    // A rule may name a call that was inlined in libc, which `puddle report` would see.
    naming_apply(snapshot, shown_frames(snapshot), NAME_THOROUGHLY);
    suppressions_apply(&rules, snapshot);
}
