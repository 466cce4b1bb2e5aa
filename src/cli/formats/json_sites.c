// The JSON members that tell where in the program things happened.
#include "cli/formats/json.h"

#include <string.h>

#include "cli/formats/labels.h"
#include "snapshot/advice.h"
#include "snapshot/error_sentence.h"
#include "snapshot/headline.h"
#include "snapshot/marks.h"
#include "snapshot/odd_call_sentence.h"
#include "snapshot/short_name.h"
#include "snapshot/site_lists.h"
#include "snapshot/vocabulary_names.h"

#define SITE_FIELD_LIMIT 64

// A reference into a table whose blank first row the document leaves out.
static json_t *value_index(uint32_t row) {
    return row != 0 ? json_integer(row - 1) : json_null();
}

static json_t *value_nonzero(uint32_t number) {
    return number != 0 ? json_integer(number) : json_null();
}

static void write_modules(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "modules", '[');
    for (size_t i = 1; i < snapshot->modules.count; i++) {
        const SnapshotModule *module = &snapshot->modules.rows[i];
        json_t *path = value_text(stream, snapshot_text(snapshot, module->path));
        json_t *build_id = value_optional_text(stream, snapshot, module->build_id);
        stream_row(stream, JSON_FIELDS({"path", path}, {"build_id", build_id}));
    }
    stream_close(stream, ']');
}

static json_t *symbol_of(JsonStream *stream, const Snapshot *snapshot,
                         const SnapshotSymbol *symbol) {
    const char *name = snapshot_text(snapshot, symbol->name);
    short_name_append(output_scratch(stream->output), name);
    bool is_shorter = stream->output->scratch.size < strlen(name);
    json_t *short_name = is_shorter ? value_scratch(stream) : json_null();
    return value_object(JSON_FIELDS(
        {"name", value_optional_text(stream, snapshot, symbol->name)}, {"short_name", short_name},
        {"linkage_name", value_optional_text(stream, snapshot, symbol->linkage_name)},
        {"file", value_optional_text(stream, snapshot, symbol->file)},
        {"line", value_nonzero(symbol->line)}));
}

static void write_frames(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "frames", '[');
    for (size_t i = 0; i < snapshot->frames.count; i++) {
        const SnapshotFrame *frame = &snapshot->frames.rows[i];
        json_t *symbols = json_array();
        for (size_t number = 0; number < frame->symbol_count; number++) {
            const SnapshotSymbol *symbol = frame_function(snapshot, frame, number);
            symbols = value_append(symbols, symbol_of(stream, snapshot, symbol));
        }
        stream_row(stream,
                   JSON_FIELDS({"kind", json_string(frame_kind_name(frame->kind))},
                               {"module", value_index(frame->module)},
                               {"offset", value_address(frame->offset)},
                               {"function", frame->function != 0 ? value_address(frame->function)
                                                                 : json_null()},
                               {"symbols", symbols}));
    }
    stream_close(stream, ']');
}

static json_t *value_if_measured(const Snapshot *snapshot, Measure measure, uint64_t figure) {
    return value_figure(measure_missing_reason(snapshot, measure) == NULL ? figure : UNMEASURED);
}

static json_t *site_figure(const Snapshot *snapshot, const SnapshotSite *site, Measure measure) {
    return value_if_measured(snapshot, measure, measure_of_site(site, measure));
}

// A program with its own malloc has sites for its mappings, of whose blocks nothing is known.
static json_t *heap_figure(const Snapshot *snapshot, uint64_t figure) {
    return value_figure(snapshot->process.unmeasured_reason == 0 ? figure : UNMEASURED);
}

static json_t *headline_of(JsonStream *stream, const SiteFacts *facts, uint32_t site) {
    headlines_append_sum(output_scratch(stream->output), &facts->headlines, site, 1);
    return value_scratch(stream);
}

static size_t add_fields(JsonField *row, size_t count, const JsonField *more, size_t more_count) {
    memcpy(row + count, more, more_count * sizeof *more);
    return count + more_count;
}

static size_t add_identity(JsonField *row, size_t count, JsonStream *stream, SiteFacts *facts,
                           uint32_t index) {
    const Snapshot *snapshot = facts->headlines.snapshot;
    const SnapshotSite *site = &snapshot->sites.rows[index];
    ShownStack stack = shown_stack(snapshot, site);
    json_t *frames = json_array();
    for (size_t depth = 0; depth < stack.count; depth++) {
        frames = value_append(frames, json_integer(stack.frames[depth]));
    }
    return add_fields(
        row, count,
        JSON_FIELDS({"headline", headline_of(stream, facts, index)},
                    {"headline_index", json_integer(facts->headlines.numbers[index])},
                    {"caller_index", value_nonzero(headlines_caller(&facts->headlines, index))},
                    {"call", json_string(call_name(site->call))}, {"stack", frames},
                    {"is_cut", json_boolean(stack.is_cut)},
                    {"mark", value_optional_text(stream, snapshot, site->mark)},
                    {"pool", value_index(site->pool)}));
}

void json_write_site(JsonStream *stream, SiteFacts *facts, uint32_t index, SiteDetail detail) {
    const Snapshot *snapshot = facts->headlines.snapshot;
    const SnapshotSite *site = &snapshot->sites.rows[index];
    Amount leaks[LEAK_KINDS];
    for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
        leaks[kind] = amount_if_scanned(snapshot, site_leaks(site, kind));
    }
    Amount credited = amount_if_scanned(snapshot, credits_of(&facts->credits, index));
    uint64_t gained = gains_share(&facts->headlines, facts->gains, index);
    uint64_t gained_held = gained != 0 ? site_lists_growth(snapshot, site, gained).bytes : 0;
    SnapshotMappings mappings = mappings_as_known(snapshot, &site->mappings);
    bool has_allocated = site->allocations != 0;
    bool knows_threads = snapshot->process.remote_frees != UNMEASURED;
    JsonField row[SITE_FIELD_LIMIT] = {{"id", value_site_id(site->id)}};
    size_t count = detail == SITE_IN_FULL ? add_identity(row, 1, stream, facts, index) : 1;
    count = add_fields(
        row, count,
        JSON_FIELDS(
            {"holder", value_index(site->holder)}, {"is_hidden", json_boolean(site->is_hidden)},
            {"is_estimate", json_boolean(site->basis == BASIS_ESTIMATE)},
            {"is_growing", json_boolean(gained != 0)}, {"gained", value_figure(gained)},
            {"gained_held", value_figure(gained_held)},
            {"allocations", heap_figure(snapshot, site->allocations)},
            {"allocated", heap_figure(snapshot, site->allocated)},
            {"live_bytes", heap_figure(snapshot, site->live.bytes)},
            {"live_blocks", heap_figure(snapshot, site->live.blocks)},
            {"peak", site_figure(snapshot, site, MEASURE_PEAK)},
            {"smallest", value_figure(has_allocated ? site->smallest : UNMEASURED)},
            {"largest", value_figure(has_allocated ? site->largest : UNMEASURED)},
            {"temporary", site_figure(snapshot, site, MEASURE_TEMPORARY)},
            {"remote_frees",
             heap_figure(snapshot, knows_threads ? site->remote_frees : UNMEASURED)},
            {"mean_lifetime", value_figure(site->mean_lifetime)},
            {"grows", heap_figure(snapshot, site->grows)},
            {"moves", heap_figure(snapshot, site->moves)},
            {"copied", heap_figure(snapshot, site->copied)},
            {"leaked", site_figure(snapshot, site, MEASURE_LOST)},
            AMOUNT_FIELDS("credited", credited), LEAK_FIELDS(leaks), MAPPING_FIELDS(mappings)));
    stream_row(stream, row, count);
}

static json_t *guard_option_of(JsonStream *stream, const Snapshot *snapshot,
                               const SnapshotError *error) {
    if (!error_can_be_guarded(snapshot, error)) {
        return json_null();
    }
    error_guard_option_append(output_scratch(stream->output), snapshot, error);
    return value_scratch(stream);
}

static void write_odd_calls(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "odd_calls", '[');
    for (size_t i = 0; i < snapshot->odd_calls.count; i++) {
        const OddCallRow *call = &snapshot->odd_calls.rows[i];
        odd_call_sentence_append(output_scratch(stream->output), snapshot, call);
        json_t *text = value_scratch(stream);
        stream_row(stream, JSON_FIELDS({"kind", json_string(oddity_name(call->oddity))},
                                       {"text", text}, {"site", value_site(snapshot, call->site)},
                                       {"count", value_figure(call->count)}));
    }
    stream_close(stream, ']');
}

static void write_errors(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "errors", '[');
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        const SnapshotError *error = &snapshot->errors.rows[i];
        error_sentence_append(output_scratch(stream->output), snapshot, error);
        json_t *text = value_scratch(stream);
        uint32_t site = (uint32_t)(error_main_site(snapshot, error) - snapshot->sites.rows);
        stream_row(
            stream,
            JSON_FIELDS({"kind", json_string(error_kind_name(error->kind))}, {"text", text},
                        {"site", value_site(snapshot, site)},
                        {"guard_option", guard_option_of(stream, snapshot, error)},
                        {"detail", value_optional_text(stream, snapshot, error->detail)},
                        {"is_hidden", json_boolean(error->is_hidden)},
                        {"count", value_figure(error->count)}, {"time", value_figure(error->time)},
                        {"pid", json_integer(error->pid != 0 ? error->pid : snapshot->process.pid)},
                        {"thread", value_nonzero(error->thread)},
                        {"address", value_address(error->address)},
                        {"block_size", value_figure(error->block_size)},
                        {"offset", json_integer(error->offset)},
                        {"extent", value_figure(error->extent)},
                        {"data", value_optional_text(stream, snapshot, error->data)},
                        {"at_guard", json_boolean(error->at_guard)},
                        {"found_at", value_site(snapshot, error->found_at)},
                        {"allocated_at", value_site(snapshot, error->allocated_at)},
                        {"freed_at", value_site(snapshot, error->freed_at)},
                        {"neighbour_at", value_site(snapshot, error->neighbour_at)}));
    }
    stream_close(stream, ']');
}

static void write_holders(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "holders", '[');
    for (size_t i = 1; i < snapshot->holders.count; i++) {
        const SnapshotHolder *holder = &snapshot->holders.rows[i];
        bool is_root = holder->parent == 0;
        RootKind root = is_root ? holder->root : ROOT_NONE;
        stream_row(stream,
                   JSON_FIELDS({"parent", value_index(holder->parent)},
                               {"site", value_site(snapshot, holder->site)},
                               {"root", is_root ? json_string(root_kind_name(root)) : json_null()},
                               {"variable", value_nonzero(root == ROOT_GLOBAL ? holder->where : 0)},
                               {"thread", value_nonzero(root == ROOT_THREAD ? holder->where : 0)},
                               AMOUNT_FIELDS("held", holder->held)));
    }
    stream_close(stream, ']');
}

static void write_advice(JsonStream *stream, const Snapshot *snapshot, const SiteFacts *facts) {
    Advice advice[ADVICE_LIMIT];
    size_t count = advice_find(&facts->headlines, advice);
    stream_open(stream, "advice", '[');
    for (size_t i = 0; i < count; i++) {
        advice_append(output_scratch(stream->output), &advice[i]);
        json_t *text = value_scratch(stream);
        stream_row(stream,
                   JSON_FIELDS({"kind", json_string(advice_kind_name(advice[i].kind))},
                               {"site", value_site(snapshot, advice[i].site)},
                               {"site_count", json_integer(advice[i].site_count)}, {"text", text},
                               {"calls_saved", value_figure(advice[i].calls_saved)},
                               {"copies_saved", value_figure(advice[i].copies_saved)},
                               {"bytes_saved", value_figure(advice[i].bytes_saved)}));
    }
    stream_close(stream, ']');
}

static json_t *mark_figure(const Snapshot *snapshot, const MarkTotal *total, Measure measure) {
    return value_if_measured(snapshot, measure, total->measures[measure]);
}

#define TOTAL_FIELDS(snapshot, total)                                                              \
    {"site_count", json_integer((total)->site_count)},                                             \
        {"leaked", mark_figure(snapshot, total, MEASURE_LOST)},                                    \
        {"live_bytes", mark_figure(snapshot, total, MEASURE_LIVE)},                                \
        {"mapped_bytes", mark_figure(snapshot, total, MEASURE_MAPPED)},                            \
        {"peak", mark_figure(snapshot, total, MEASURE_PEAK)},                                      \
        {"allocations", mark_figure(snapshot, total, MEASURE_CALLS)},                              \
        {"temporary", mark_figure(snapshot, total, MEASURE_TEMPORARY)}, {                          \
        "allocated", mark_figure(snapshot, total, MEASURE_ALLOCATED)                               \
    }

static void write_marks(JsonStream *stream, const Snapshot *snapshot) {
    size_t count = 0;
    const MarkTotal *totals = marks_sum(snapshot, &stream->output->arena, &count);
    stream_open(stream, "marks", '[');
    for (size_t i = 0; totals != NULL && i < count; i++) {
        const MarkTotal *total = &totals[i];
        stream_row(stream, JSON_FIELDS({"mark", value_optional_text(stream, snapshot, total->mark)},
                                       TOTAL_FIELDS(snapshot, total)));
    }
    stream_close(stream, ']');
}

static void write_headline(JsonStream *stream, const SiteFacts *facts, uint32_t number) {
    const Snapshot *snapshot = facts->headlines.snapshot;
    MarkTotal total = {0};
    Amount credited = {0};
    EACH_SITE_OF_HEADLINE(index, &facts->headlines, number) {
        const SnapshotSite *site = &snapshot->sites.rows[index];
        total.site_count += site_has_figures(site);
        amount_add(&credited, credits_of(&facts->credits, index));
        for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
            total.measures[measure] += measure_of_site(site, measure);
        }
    }
    headlines_append(output_scratch(stream->output), &facts->headlines, number);
    json_t *text = value_scratch(stream);
    stream_row(stream,
               JSON_FIELDS({"headline", text}, TOTAL_FIELDS(snapshot, &total),
                           AMOUNT_FIELDS("credited", amount_if_scanned(snapshot, credited))));
}

static void write_growing(JsonStream *stream, const SiteFacts *facts) {
    stream_open(stream, "growing", '[');
    for (uint32_t number = 0; number < facts->headlines.count; number++) {
        Gain gain = facts->gains[number];
        if (gain.bytes != 0) {
            stream_row(stream, JSON_FIELDS({"headline_index", json_integer(number)},
                                           {"gained", value_figure(gain.bytes)},
                                           {"since", value_figure(gain.since)},
                                           {"until", value_figure(gain.until)}));
        }
    }
    stream_close(stream, ']');
}

static void write_ownerships(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "ownerships", '[');
    for (size_t i = 0; i < snapshot->ownerships.count; i++) {
        const SnapshotOwnership *row = &snapshot->ownerships.rows[i];
        if (row->kind != LEAK_POSSIBLE) {
            stream_row(
                stream,
                JSON_FIELDS({"owner", value_site(snapshot, row->owner)},
                            {"site", value_site(snapshot, row->site)},
                            {"cycle", row->is_in_cycle ? value_site_id(row->cycle) : json_null()},
                            {"is_indirect", json_boolean(row->kind == LEAK_INDIRECT)},
                            AMOUNT_FIELDS("owned", row->owned)));
        }
    }
    stream_close(stream, ']');
}

bool site_facts_finish(SiteFacts *facts) {
    facts->credits = credits_open(facts->headlines.snapshot, facts->headlines.arena);
    facts->gains = gains_find(&facts->headlines);
    return facts->gains != NULL;
}

void json_write_findings(JsonStream *stream, const Snapshot *snapshot, const SiteFacts *facts) {
    write_errors(stream, snapshot);
    write_odd_calls(stream, snapshot);
    write_advice(stream, snapshot, facts);
    write_marks(stream, snapshot);
    write_growing(stream, facts);
    write_ownerships(stream, snapshot);
}

void json_write_sites(JsonStream *stream, SiteFacts *facts) {
    const Snapshot *snapshot = facts->headlines.snapshot;
    json_write_findings(stream, snapshot, facts);
    stream_open(stream, "sites", '[');
    for (uint32_t i = 1; i < snapshot->sites.count && stream->output->error == 0; i++) {
        json_write_site(stream, facts, i, SITE_IN_FULL);
    }
    stream_close(stream, ']');
    stream_open(stream, "headlines", '[');
    for (uint32_t number = 0; number < facts->headlines.count; number++) {
        write_headline(stream, facts, number);
    }
    stream_close(stream, ']');
    write_holders(stream, snapshot);
    write_frames(stream, snapshot);
    write_modules(stream, snapshot);
}
