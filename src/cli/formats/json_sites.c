// The JSON members that tell where in the program things happened.
#include "cli/formats/json.h"

#include "cli/formats/labels.h"
#include "snapshot/advice.h"
#include "snapshot/error_sentence.h"
#include "snapshot/headline.h"
#include "snapshot/marks.h"
#include "snapshot/vocabulary_names.h"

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
    return value_object(
        JSON_FIELDS({"name", value_optional_text(stream, snapshot, symbol->name)},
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
                   JSON_FIELDS({"module", value_index(frame->module)},
                               {"offset", value_address(frame->offset)}, {"symbols", symbols}));
    }
    stream_close(stream, ']');
}

static json_t *value_if_measured(const Snapshot *snapshot, Measure measure, uint64_t figure) {
    return value_figure(measure_missing_reason(snapshot, measure) == NULL ? figure : UNMEASURED);
}

static json_t *site_figure(const Snapshot *snapshot, const SnapshotSite *site, Measure measure) {
    return value_if_measured(snapshot, measure, measure_of_site(site, measure));
}

static void write_site(JsonStream *stream, const Snapshot *snapshot, const SnapshotSite *site) {
    ShownStack stack = shown_stack(snapshot, site);
    json_t *frames = json_array();
    for (size_t depth = 0; depth < stack.count; depth++) {
        frames = value_append(frames, json_integer(stack.frames[depth]));
    }
    Amount leaks[LEAK_KINDS];
    for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
        leaks[kind] = amount_if_scanned(snapshot, site_leaks(site, kind));
    }
    headline_append(output_scratch(stream->output), snapshot, site);
    json_t *headline = value_scratch(stream);
    bool has_allocated = site->allocations != 0;
    bool knows_threads = snapshot->process.remote_frees != UNMEASURED;
    stream_row(
        stream,
        JSON_FIELDS({"id", value_site_id(site->id)}, {"headline", headline},
                    {"call", json_string(call_name(site->call))}, {"stack", frames},
                    {"is_cut", json_boolean(stack.is_cut)},
                    {"mark", value_optional_text(stream, snapshot, site->mark)},
                    {"pool", value_index(site->pool)}, {"holder", value_index(site->holder)},
                    {"is_hidden", json_boolean(site->is_hidden)},
                    {"is_growing", json_boolean(site_grew_steadily(snapshot, site))},
                    {"allocations", value_figure(site->allocations)},
                    {"allocated", value_figure(site->allocated)}, AMOUNT_FIELDS("live", site->live),
                    {"peak", site_figure(snapshot, site, MEASURE_PEAK)},
                    {"smallest", value_figure(has_allocated ? site->smallest : UNMEASURED)},
                    {"largest", value_figure(has_allocated ? site->largest : UNMEASURED)},
                    {"temporary", site_figure(snapshot, site, MEASURE_TEMPORARY)},
                    {"remote_frees", value_figure(knows_threads ? site->remote_frees : UNMEASURED)},
                    {"mean_lifetime", value_figure(site->mean_lifetime)},
                    {"grows", value_figure(site->grows)}, {"moves", value_figure(site->moves)},
                    {"copied", value_figure(site->copied)},
                    {"leaked", site_figure(snapshot, site, MEASURE_LOST)}, LEAK_FIELDS(leaks)));
}

static json_t *guard_option_of(JsonStream *stream, const Snapshot *snapshot,
                               const SnapshotError *error) {
    if (!error_can_be_guarded(snapshot, error)) {
        return json_null();
    }
    error_guard_option_append(output_scratch(stream->output), snapshot, error);
    return value_scratch(stream);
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

static void write_advice(JsonStream *stream, const Snapshot *snapshot) {
    Advice advice[ADVICE_LIMIT];
    size_t count = advice_find(snapshot, advice);
    stream_open(stream, "advice", '[');
    for (size_t i = 0; i < count; i++) {
        advice_append(output_scratch(stream->output), snapshot, &advice[i]);
        json_t *text = value_scratch(stream);
        stream_row(stream,
                   JSON_FIELDS({"kind", json_string(advice_kind_name(advice[i].kind))},
                               {"site", value_site(snapshot, advice[i].site)}, {"text", text},
                               {"calls_saved", value_figure(advice[i].calls_saved)},
                               {"copies_saved", value_figure(advice[i].copies_saved)},
                               {"bytes_saved", value_figure(advice[i].bytes_saved)}));
    }
    stream_close(stream, ']');
}

static json_t *mark_figure(const Snapshot *snapshot, const MarkTotal *total, Measure measure) {
    return value_if_measured(snapshot, measure, total->measures[measure]);
}

static void write_marks(JsonStream *stream, const Snapshot *snapshot) {
    size_t count = 0;
    const MarkTotal *totals = marks_sum(snapshot, &stream->output->arena, &count);
    stream_open(stream, "marks", '[');
    for (size_t i = 0; totals != NULL && i < count; i++) {
        const MarkTotal *total = &totals[i];
        stream_row(stream,
                   JSON_FIELDS({"mark", value_optional_text(stream, snapshot, total->mark)},
                               {"site_count", json_integer(total->site_count)},
                               {"leaked", mark_figure(snapshot, total, MEASURE_LOST)},
                               {"live_bytes", mark_figure(snapshot, total, MEASURE_LIVE)},
                               {"peak", mark_figure(snapshot, total, MEASURE_PEAK)},
                               {"allocations", mark_figure(snapshot, total, MEASURE_CALLS)},
                               {"temporary", mark_figure(snapshot, total, MEASURE_TEMPORARY)},
                               {"allocated", mark_figure(snapshot, total, MEASURE_ALLOCATED)}));
    }
    stream_close(stream, ']');
}

void json_write_sites(JsonStream *stream, const Snapshot *snapshot) {
    write_errors(stream, snapshot);
    write_advice(stream, snapshot);
    write_marks(stream, snapshot);
    stream_open(stream, "sites", '[');
    for (size_t i = 1; i < snapshot->sites.count && stream->output->error == 0; i++) {
        write_site(stream, snapshot, &snapshot->sites.rows[i]);
    }
    stream_close(stream, ']');
    write_holders(stream, snapshot);
    write_frames(stream, snapshot);
    write_modules(stream, snapshot);
}
