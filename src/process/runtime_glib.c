// GLib's slices. GLib reads G_SLICE once, before its first slice. From 2.76 it has no pools and
// never asks, so nothing is said.
#include <stdlib.h>
#include <string.h>

#include "options/span.h"
#include "process/runtimes.h"
#include "trace/exports.h"

#define TELLTALE "g_slice_set_config"
#define SEPARATORS ":;, \t"

// The value is a list of keywords, in which "all" stands for those that are not listed.
static bool chooses_malloc(const char *value) {
    bool is_listed = false;
    bool is_inverted = false;
    for (Span rest = span_of(value); rest.size != 0;) {
        Span word = {rest.start, strcspn(rest.start, SEPARATORS)};
        is_listed |= span_is(word, "always-malloc") || span_is(word, "always_malloc");
        is_inverted |= span_is(word, "all");
        span_skip(&rest, word.size != 0 ? word.size : 1);
    }
    return is_listed != is_inverted;
}

static const char *answer_getenv(const char *name) {
    const char *value = getenv(name);
    if (runtime_that_asks(name, "G_SLICE", TELLTALE) == NULL) {
        return value;
    }
    if (value == NULL && runtimes_may_switch()) {
        runtime_note_open(&glib_runtime);
        return "always-malloc";
    }
    if (value == NULL || !chooses_malloc(value)) {
        runtime_note_opaque(&glib_runtime, "G_SLICE has another value");
    }
    return value;
}

// GLib's constructor makes slices before Puddle's constructor runs. But it calls malloc before it
// asks, and that starts Puddle.
static void meet(const struct link_map *map, Relocation relocation) {
    if (exports_address(map, TELLTALE) != NULL) {
        bindings_divert(map, relocation, "getenv", (void *)answer_getenv);
    }
}

Runtime glib_runtime = {.pools = "GLib's slices", .setting = "G_SLICE=always-malloc", .meet = meet};
