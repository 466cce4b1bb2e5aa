// SARIF 2.1.0, for code-scanning services: one result for each finding, crash or missing verdict.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/formats/formats.h"
#include "cli/formats/json_stream.h"
#include "snapshot/credits.h"
#include "snapshot/error_sentence.h"
#include "snapshot/figures.h"
#include "snapshot/headline.h"
#include "snapshot/vocabulary_names.h"
#include "text/overruns.h"

// So many functions from the headline outwards tell one finding from another.
#define FINGERPRINT_DEPTH 4

typedef struct {
    JsonStream stream;
    const Snapshot *snapshot;
    char here[PATH_MAX];
} Writer;

// The part of a source file's path below its tree: the checkout that holds it, or else the current
// folder. NULL if it lies in neither.
static const char *path_in_tree(const Writer *writer, const char *path) {
    if (path[0] != '/') {
        return NULL; // as in a distribution's debug files
    }
    for (const char *slash = strrchr(path, '/'); slash > path;
         slash = memrchr(path, '/', (size_t)(slash - path))) {
        char marker[PATH_MAX];
        snprintf(marker, sizeof marker, "%.*s/.git", (int)(slash - path), path);
        if (access(marker, F_OK) == 0) {
            return slash + 1;
        }
    }
    size_t length = strlen(writer->here);
    return strncmp(path, writer->here, length) == 0 && path[length] == '/' ? path + length + 1
                                                                           : NULL;
}

static json_t *value_uri(Writer *writer, const char *scheme, const char *path) {
    Buffer *uri = output_scratch(writer->stream.output);
    buffer_append_text(uri, scheme);
    for (const unsigned char *at = (const unsigned char *)path; *at != '\0'; at++) {
        bool is_safe = (*at | 0x20U) - 'a' < 26 || (*at >= '-' && *at <= '9') || *at == '_';
        buffer_format(uri, is_safe ? "%c" : "%%%02X", *at);
    }
    return value_scratch(&writer->stream);
}

// A build in a folder of its own names its sources through "..".
static const char *source_path(const Writer *writer, const SnapshotSymbol *symbol,
                               char resolved[PATH_MAX]) {
    const char *path = snapshot_text(writer->snapshot, symbol->file);
    return path[0] == '/' && realpath(path, resolved) != NULL ? resolved : path;
}

// NULL for a frame that has neither a source line nor a module, as generated code may.
static json_t *value_physical_location(Writer *writer, const SnapshotFrame *frame,
                                       const SnapshotSymbol *symbol) {
    const Snapshot *snapshot = writer->snapshot;
    char resolved[PATH_MAX];
    bool has_line = symbol != NULL && symbol->file != 0 && symbol->line != 0;
    const char *path = has_line
                           ? source_path(writer, symbol, resolved)
                           : snapshot_text(snapshot, snapshot->modules.rows[frame->module].path);
    if (path[0] == '\0') {
        return NULL;
    }
    const char *relative = path_in_tree(writer, path);
    json_t *artifact =
        relative != NULL
            ? json_pack("{so ss}", "uri", value_uri(writer, "", relative), "uriBaseId", "%SRCROOT%")
            : json_pack("{so}", "uri", value_uri(writer, path[0] == '/' ? "file://" : "", path));
    json_t *region = has_line ? json_pack("{sI}", "startLine", (json_int_t)symbol->line) : NULL;
    return json_pack("{so so*}", "artifactLocation", artifact, "region", region);
}

static json_t *value_location(Writer *writer, const SnapshotFrame *frame,
                              const SnapshotSymbol *symbol) {
    json_t *physical = value_physical_location(writer, frame, symbol);
    json_t *function =
        symbol != NULL
            ? json_pack("[{so ss}]", "fullyQualifiedName",
                        value_text(&writer->stream, snapshot_text(writer->snapshot, symbol->name)),
                        "kind", "function")
            : NULL;
    return json_pack("{so* so*}", "physicalLocation", physical, "logicalLocations", function);
}

// What a walk down a site's stack gathers.
typedef struct {
    json_t *frames;
    json_t *place; // the first frame from the headline on that is in the tree, or else the headline
    bool is_place_in_tree;
    uint64_t fingerprint;
    size_t fingerprinted;
} Stack;

// Lines and offsets change with every edit, so only names go into the fingerprint.
static uint64_t fingerprint_frame(uint64_t hash, const Snapshot *snapshot,
                                  const SnapshotFrame *frame, const SnapshotSymbol *symbol) {
    const char *module =
        path_base_name(snapshot_text(snapshot, snapshot->modules.rows[frame->module].path));
    const char *name = symbol != NULL ? snapshot_text(snapshot, symbol->name) : module;
    if (frame->kind == FRAME_NATIVE || symbol == NULL) {
        return hash_bytes(hash, name, strcspn(name, ".[")); // less ".isra.0"
    }
    // A Java method's name has dots, and many Python files have a function of the same name.
    return hash_text(hash_text(hash, name), path_base_name(snapshot_text(snapshot, symbol->file)));
}

static void add_frame(Writer *writer, Stack *stack, const SnapshotFrame *frame,
                      const SnapshotSymbol *symbol, bool is_past_wrappers) {
    json_t *location = value_location(writer, frame, symbol);
    char resolved[PATH_MAX];
    bool is_in_tree =
        symbol != NULL && path_in_tree(writer, source_path(writer, symbol, resolved)) != NULL;
    if (is_past_wrappers && (stack->place == NULL || (is_in_tree && !stack->is_place_in_tree))) {
        stack->place = location;
        stack->is_place_in_tree = is_in_tree;
    }
    if (is_past_wrappers && stack->fingerprinted++ < FINGERPRINT_DEPTH) {
        stack->fingerprint = fingerprint_frame(stack->fingerprint, writer->snapshot, frame, symbol);
    }
    stack->frames = value_append(stack->frames, json_pack("{so}", "location", location));
}

// The scratch buffer holds the message.
static void write_result(Writer *writer, const char *rule, const char *level,
                         const SnapshotSite *site) {
    const Snapshot *snapshot = writer->snapshot;
    json_t *message = json_pack("{so}", "text", value_scratch(&writer->stream));
    Stack stack = {json_array(), .fingerprint = hash_text(0, rule)};
    Headline headline = headline_find(snapshot, site);
    bool is_past_wrappers = false;
    for (size_t depth = 0; depth < headline_stack_depth(snapshot, site); depth++) {
        const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
        for (size_t inlined = 0; inlined < MAX(frame->symbol_count, 1); inlined++) {
            const SnapshotSymbol *symbol = headline_symbol(snapshot, frame, inlined);
            is_past_wrappers |= depth == headline.depth && symbol == headline.symbol;
            add_frame(writer, &stack, frame, symbol, is_past_wrappers);
        }
    }
    json_t *places = stack.place != NULL ? json_pack("[O]", stack.place) : json_array();
    stream_row(&writer->stream,
               JSON_FIELDS({"ruleId", json_string(rule)}, {"level", json_string(level)},
                           {"message", message}, {"locations", places},
                           {"stacks", json_pack("[{so}]", "frames", stack.frames)},
                           {"partialFingerprints", json_pack("{so}", "puddleStack/v1",
                                                             value_site_id(stack.fingerprint))}));
}

static void write_incidents(Writer *writer) {
    Incident incident;
    for (size_t i = 0; verdict_incident(writer->snapshot, i, &incident); i++) {
        Buffer *text = output_scratch(writer->stream.output);
        bool is_crash = incident.kind == INCIDENT_CRASH;
        buffer_append_escaped(text, incident.program);
        buffer_append_text(text, is_crash                               ? " crashed"
                                 : incident.kind == INCIDENT_NO_VERDICT ? " gave no verdict: "
                                                                        : " had findings in ");
        buffer_append_escaped(text, incident.reason);
        bool is_missing = incident.kind == INCIDENT_NO_VERDICT;
        write_result(writer,
                     is_crash     ? "crash"
                     : is_missing ? "no-verdict"
                                  : "lost",
                     is_missing ? "warning" : "error",
                     &writer->snapshot->sites.rows[incident.site]);
    }
}

static void write_findings(Writer *writer) {
    const Snapshot *snapshot = writer->snapshot;
    Output *output = writer->stream.output;
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        const SnapshotError *error = &snapshot->errors.rows[i];
        if (!error->is_hidden && error->count != 0) {
            error_sentence_append(output_scratch(output), snapshot, error);
            write_result(writer, error_kind_name(error->kind), "error",
                         error_main_site(snapshot, error));
        }
    }
    Credits credits = credits_open(snapshot, &output->arena);
    for (uint32_t site = 1; snapshot->process.scan != SCAN_NONE && site < snapshot->sites.count;
         site++) {
        Amount lost = credits_of(&credits, site);
        if (lost.blocks != 0) {
            buffer_format(
                output_scratch(output), "%s allocated here, or held by those, were lost%s",
                figure_amount(lost).text,
                snapshot->sites.rows[site].basis == BASIS_ESTIMATE ? " (an estimate)" : "");
            write_result(writer, "lost", "error", &snapshot->sites.rows[site]);
        }
    }
}

// Each measure is a rule of its own, so that one site's overruns have different fingerprints.
static Figure budget_rule(Measure measure) {
    Figure rule;
    snprintf(rule.text, sizeof rule.text, "budget-%s", measure_name(measure));
    return rule;
}

static void write_overruns(Writer *writer) {
    const Snapshot *snapshot = writer->snapshot;
    for (size_t i = 0; i < snapshot->overruns.count; i++) {
        const SnapshotOverrun *overrun = &snapshot->overruns.rows[i];
        Buffer *text = output_scratch(writer->stream.output);
        buffer_append_text(text, OVERRUN_TITLE);
        text_overrun_sentence(text, snapshot, overrun);
        write_result(writer, budget_rule(overrun->measure).text, "error",
                     &snapshot->sites.rows[overrun_heaviest_site(snapshot, overrun)]);
    }
}

static json_t *value_rules(void) {
    json_t *rules = json_pack("[{ss} {ss} {ss}]", "id", "lost", "id", "crash", "id", "no-verdict");
    for (ErrorKind kind = 0; kind < ERROR_KINDS; kind++) {
        rules = value_append(rules, json_pack("{ss}", "id", error_kind_name(kind)));
    }
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        rules = value_append(rules, json_pack("{ss}", "id", budget_rule(measure).text));
    }
    return rules;
}

bool format_sarif(FILE *out, const FormatInput *input) {
    Output output;
    output_start(&output, out);
    Writer writer = {.stream.output = &output, .snapshot = input->snapshot};
    if (getcwd(writer.here, sizeof writer.here) == NULL) {
        writer.here[0] = '\0';
    }
    JsonStream *stream = &writer.stream;
    stream_open(stream, NULL, '{');
    stream_members(stream, JSON_FIELDS({"version", json_string("2.1.0")}));
    stream_open(stream, "runs", '[');
    stream_open(stream, NULL, '{');
    Outcome outcome = verdict_of(input->snapshot).outcome;
    bool is_whole = outcome != OUTCOME_INCOMPLETE && outcome != OUTCOME_UNMEASURED;
    stream_members(
        stream, JSON_FIELDS({"tool", json_pack("{s{ss ss so}}", "driver", "name", "Puddle",
                                               "version", PUDDLE_VERSION, "rules", value_rules())},
                            {"invocations", json_pack("[{sb}]", "executionSuccessful", is_whole)}));
    stream_open(stream, "results", '[');
    write_incidents(&writer);
    write_findings(&writer);
    write_overruns(&writer);
    for (const char *bracket = "]}]}"; *bracket != '\0'; bracket++) {
        stream_close(stream, *bracket);
    }
    output_write(&output, "\n", 1);
    return output_finish(&output);
}
