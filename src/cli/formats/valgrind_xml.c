// Memcheck's XML, in version 4 of its protocol.
#include "cli/formats/valgrind.h"

#include <errno.h>
#include <inttypes.h>
#include <mxml.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/formats/formats.h"
#include "snapshot/vocabulary_names.h"

typedef struct {
    Buffer scratch;
    const Snapshot *snapshot;
    mxml_node_t *root;
    mxml_node_t *counts;
    mxml_node_t *stack;
    uint64_t next_unique;
} Writer;

// XML has no way to write a control character, so the host's text is escaped as in the log.
static void add_text(Writer *writer, mxml_node_t *parent, const char *name, const char *text) {
    writer->scratch.size = 0;
    buffer_append_escaped(&writer->scratch, text);
    mxmlNewOpaque(mxmlNewElement(parent, name),
                  writer->scratch.size != 0 ? writer->scratch.bytes : "");
}

#define ADD_FORMATTED(parent, name, ...) mxmlNewOpaquef(mxmlNewElement(parent, name), __VA_ARGS__)

static void add_frame(const char *function, const SnapshotFrame *frame,
                      const SnapshotSymbol *symbol, void *context) {
    Writer *writer = context;
    const Snapshot *snapshot = writer->snapshot;
    mxml_node_t *node = mxmlNewElement(writer->stack, "frame");
    ADD_FORMATTED(node, "ip", "0x%" PRIX64, frame != NULL ? frame->offset : 0);
    add_text(writer, node, "obj",
             frame != NULL ? snapshot_text(snapshot, snapshot->modules.rows[frame->module].path)
                           : "libpuddle.so");
    if (frame == NULL || symbol != NULL) {
        add_text(writer, node, "fn", function);
    }
    if (symbol != NULL && symbol->file != 0) {
        const char *path = snapshot_text(snapshot, symbol->file);
        const char *name = path_base_name(path);
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)MAX(name - path - 1, 0), path);
        add_text(writer, node, "dir", folder);
        add_text(writer, node, "file", name);
        ADD_FORMATTED(node, "line", "%" PRIu32, symbol->line);
    }
}

static void add_stack(Writer *writer, mxml_node_t *parent, uint32_t site) {
    if (site != 0) {
        writer->stack = mxmlNewElement(parent, "stack");
        valgrind_each_frame(writer->snapshot, site, add_frame, writer);
    }
}

static void add_entry(Writer *writer, const ValgrindEntry *entry) {
    mxml_node_t *error = mxmlNewElement(writer->root, "error");
    uint64_t unique = writer->next_unique++;
    ADD_FORMATTED(error, "unique", "0x%" PRIx64, unique);
    add_text(writer, error, "tid", "1");
    add_text(writer, error, "kind", entry->kind);
    if (entry->leaked.blocks != 0) {
        mxml_node_t *what = mxmlNewElement(error, "xwhat");
        add_text(writer, what, "text", entry->parts[0].text);
        ADD_FORMATTED(what, "leakedbytes", "%" PRIu64, entry->leaked.bytes);
        ADD_FORMATTED(what, "leakedblocks", "%" PRIu64, entry->leaked.blocks);
        add_stack(writer, error, entry->parts[0].site);
        return;
    }
    for (size_t i = 0; i < VALGRIND_PART_LIMIT && entry->parts[i].text != NULL; i++) {
        add_text(writer, error, i == 0 ? "what" : "auxwhat", entry->parts[i].text);
        add_stack(writer, error, entry->parts[i].site);
    }
    mxml_node_t *pair = mxmlNewElement(writer->counts, "pair");
    ADD_FORMATTED(pair, "count", "%" PRIu64, entry->count);
    ADD_FORMATTED(pair, "unique", "0x%" PRIx64, unique);
}

// The protocol has no word for a process that was not checked, and silence would read as clean.
static void add_incidents(Writer *writer) {
    Incident incident;
    for (size_t i = 0; verdict_incident(writer->snapshot, i, &incident); i++) {
        if (incident.kind == INCIDENT_CRASH) {
            mxml_node_t *signal = mxmlNewElement(writer->root, "fatal_signal");
            add_text(writer, signal, "tid", "1");
            ADD_FORMATTED(signal, "signo", "%" PRIu32, incident.signal);
            add_stack(writer, signal, incident.site);
            continue;
        }
        char text[512];
        snprintf(text, sizeof text, "%s %.64s: %.400s",
                 incident.kind == INCIDENT_NO_VERDICT ? "No verdict from" : "Findings in",
                 incident.program, incident.reason);
        add_entry(writer, &(ValgrindEntry){"ClientCheck", {{text, 0}}, .count = 1});
    }
}

static void add_status(Writer *writer, const char *state, uint64_t time) {
    mxml_node_t *status = mxmlNewElement(writer->root, "status");
    uint64_t seconds = time / SECOND;
    add_text(writer, status, "state", state);
    ADD_FORMATTED(status, "time",
                  "%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64 ".%03" PRIu64,
                  seconds / 86400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60,
                  time / MILLISECOND % 1000);
}

static void add_opening(Writer *writer, const Snapshot *first) {
    mxml_node_t *root = writer->root;
    add_text(writer, root, "protocolversion", "4");
    add_text(writer, root, "protocoltool", "memcheck");
    mxml_node_t *preamble = mxmlNewElement(root, "preamble");
    for (size_t i = 0; i < COUNT_OF(VALGRIND_UNMADE_CHECKS); i++) {
        add_text(writer, preamble, "line", VALGRIND_UNMADE_CHECKS[i]);
    }
    ADD_FORMATTED(root, "pid", "%" PRIu32, first->process.pid);
    ADD_FORMATTED(root, "ppid", "%" PRIu32, first->process.parent_pid);
    add_text(writer, root, "tool", "memcheck");
    mxml_node_t *arguments = mxmlNewElement(root, "args");
    add_text(writer, mxmlNewElement(arguments, "vargv"), "exe", "puddle-memcheck");
    add_text(writer, mxmlNewElement(arguments, "argv"), "exe",
             snapshot_text(first, first->process.command));
    add_status(writer, "RUNNING", 0);
}

// Scripts search the file line by line.
static const char *line_break(mxml_node_t *node, int place) {
    bool has_elements = mxmlGetType(mxmlGetFirstChild(node)) == MXML_ELEMENT;
    return place == MXML_WS_AFTER_CLOSE || (place == MXML_WS_AFTER_OPEN &&
                                            (has_elements || mxmlGetFirstChild(node) == NULL))
               ? "\n"
               : NULL;
}

bool valgrind_xml_write(FILE *out, const ValgrindReport *reports, size_t count) {
    Arena arena = {};
    mxml_node_t *document = mxmlNewXML("1.0");
    Writer writer = {.scratch.arena = &arena,
                     .root = mxmlNewElement(document, "valgrindoutput"),
                     .counts = mxmlNewElement(MXML_NO_PARENT, "errorcounts")};
    add_opening(&writer, reports[0].snapshot);
    for (size_t i = 0; i < count; i++) {
        writer.snapshot = reports[i].snapshot;
        for (size_t n = 0; n < reports[i].count; n++) {
            add_entry(&writer, &reports[i].entries[n]);
        }
        add_incidents(&writer);
    }
    add_status(&writer, "FINISHED", reports[0].snapshot->process.duration);
    mxmlAdd(writer.root, MXML_ADD_AFTER, MXML_ADD_TO_PARENT, writer.counts);
    mxmlNewElement(writer.root, "suppcounts");
    mxmlSetWrapMargin(0);
    errno = ENOMEM;
    bool is_written = !arena.exhausted && mxmlSaveFile(document, out, line_break) == 0;
    mxmlDelete(document);
    arena_release(&arena);
    return is_written;
}

bool format_valgrind_xml(FILE *out, const FormatInput *input) {
    ValgrindStyle style = {.leak_check = LEAK_CHECK_FULL, .shown_kinds = VALGRIND_USUAL_KINDS};
    Arena arena = {};
    ValgrindReport report = valgrind_report(input->snapshot, &style, &arena);
    errno = ENOMEM;
    bool is_written = !arena.exhausted && valgrind_xml_write(out, &report, 1);
    arena_release(&arena);
    return is_written;
}
