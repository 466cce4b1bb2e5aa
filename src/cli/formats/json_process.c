// The JSON members that describe a process as a whole.
#include "cli/formats/json.h"

#include "snapshot/memory_parts.h"
#include "snapshot/vocabulary_names.h"
#include "text/text.h"

static bool is_measured(const Snapshot *snapshot) {
    return snapshot->process.unmeasured_reason == 0;
}

static json_t *identity_of(JsonStream *stream, const Snapshot *snapshot) {
    const SnapshotProcess *process = &snapshot->process;
    bool has_status = process->ending == ENDING_EXIT || process->ending == ENDING_SIGNAL;
    text_ending(output_scratch(stream->output), snapshot);
    json_t *ending_text = value_scratch(stream);
    return value_object(JSON_FIELDS(
        {"pid", json_integer(process->pid)}, {"parent_pid", json_integer(process->parent_pid)},
        {"program", value_text(stream, snapshot_text(snapshot, process->program))},
        {"command", value_text(stream, snapshot_text(snapshot, process->command))},
        {"options", value_text(stream, snapshot_text(snapshot, process->options))},
        {"unmeasured_reason", value_optional_text(stream, snapshot, process->unmeasured_reason)},
        {"mode", json_string(mode_name(process->mode))},
        {"ending", json_string(ending_name(process->ending))}, {"ending_text", ending_text},
        {"status", has_status ? json_integer(process->status) : json_null()},
        {"scan", json_string(scan_state_name(process->scan))},
        {"is_fork", json_boolean(process->is_fork)},
        {"crash_site", value_site(snapshot, process->crash_site)},
        {"started_at", value_figure(process->started_at)},
        {"duration", value_figure(process->duration)}));
}

// An unmeasured process keeps the keys, so that a script finds null where it looks. Its mappings
// may be known all the same.
static json_t *figures_of(const Snapshot *snapshot, json_t *figures) {
    for (void *at = json_object_iter(figures); at != NULL && !is_measured(snapshot);
         at = json_object_iter_next(figures, at)) {
        json_object_iter_set_new(figures, at, json_null());
    }
    SnapshotMappings known = mappings_as_known(snapshot, &snapshot->process.mappings);
    json_object_update_new(figures, value_object(JSON_FIELDS(MAPPING_FIELDS(known))));
    return figures;
}

static json_t *totals_of(const Snapshot *snapshot) {
    const SnapshotProcess *process = &snapshot->process;
    Amount leaks[LEAK_KINDS];
    for (LeakKind kind = 0; kind < LEAK_KINDS; kind++) {
        leaks[kind] = amount_if_scanned(snapshot, process->leaks[kind]);
    }
    return value_object(JSON_FIELDS(
        {"allocations", value_figure(process->allocations)},
        {"frees", value_figure(process->frees)}, {"allocated", value_figure(process->allocated)},
        AMOUNT_FIELDS("live", process->live), {"peak", value_figure(process->peak)},
        {"peak_time", value_figure(process->peak_time)},
        {"peak_error", value_figure(process->peak_error)},
        {"temporary", value_figure(process->temporary)},
        {"remote_frees", value_figure(process->remote_frees)},
        {"grows", value_figure(process->grows)}, {"moves", value_figure(process->moves)},
        {"copied", value_figure(process->copied)}, {"stackless", value_figure(process->stackless)},
        {"resident", value_figure(process->memory.resident)},
        {"leaked", value_figure(measure_of_process(snapshot, MEASURE_LOST))}, LEAK_FIELDS(leaks),
        AMOUNT_FIELDS("hidden", amount_if_scanned(snapshot, process->hidden)),
        {"errors", value_figure(process->error_total)},
        {"hidden_errors", value_figure(process->hidden_errors)},
        {"threads", value_figure(process->thread_total)},
        {"hash_lookups", value_figure(process->hash_lookups)},
        {"hash_second_probes", value_figure(process->hash_second_probes)},
        {"guarded", value_figure(process->guarded)},
        {"guard_fallbacks", value_figure(process->guard_fallbacks)}));
}

static json_t *histogram_of(const Snapshot *snapshot, const uint64_t *buckets, size_t count) {
    if (measure_missing_reason(snapshot, MEASURE_CALLS) != NULL) {
        return json_null();
    }
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        list = value_append(list, value_figure(buckets[i]));
    }
    return list;
}

static json_t *missing_measures_of(const Snapshot *snapshot) {
    JsonField reasons[MEASURE_KINDS];
    size_t count = 0;
    for (Measure measure = 0; measure < MEASURE_KINDS; measure++) {
        const char *reason = measure_missing_reason(snapshot, measure);
        if (reason != NULL) {
            reasons[count++] = (JsonField){measure_name(measure), json_string(reason)};
        }
    }
    return value_object(reasons, count);
}

static json_t *notes_of(JsonStream *stream, const Snapshot *snapshot) {
    json_t *notes = json_array();
    for (size_t i = 0; i < snapshot->notes.count; i++) {
        const char *note = snapshot_text(snapshot, snapshot->notes.rows[i]);
        notes = value_append(notes, value_text(stream, note));
    }
    return notes;
}

static void write_memory(JsonStream *stream, const Snapshot *snapshot) {
    MemoryPart parts[MEMORY_PARTS];
    memory_parts_list(snapshot, parts);
    stream_open(stream, "memory", '[');
    for (const MemoryPart *part = parts; part < parts + MEMORY_PARTS; part++) {
        uint64_t bytes = is_measured(snapshot) ? part->bytes : UNMEASURED;
        stream_row(stream, JSON_FIELDS({"name", json_string(part->name)},
                                       {"meaning", json_string(part->meaning)},
                                       {"bytes", value_figure(bytes)},
                                       {"is_subtracted", json_boolean(part->is_subtracted)}));
    }
    stream_close(stream, ']');
}

static void write_timeline(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "timeline", '[');
    for (size_t i = 0; i < snapshot->timeline.count; i++) {
        const SnapshotPoint *point = &snapshot->timeline.rows[i];
        json_t *sites = json_array();
        json_t *site_bytes = json_array();
        for (size_t rank = 0; rank < POINT_SITES && point->sites[rank] != 0; rank++) {
            sites = value_append(sites, value_site(snapshot, point->sites[rank]));
            site_bytes = value_append(site_bytes, value_figure(point->site_bytes[rank]));
        }
        stream_row(stream, JSON_FIELDS({"time", value_figure(point->time)},
                                       {"live", value_figure(point->live)},
                                       {"resident", value_figure(point->resident)},
                                       {"sites", sites}, {"site_bytes", site_bytes}));
    }
    stream_close(stream, ']');
}

static void write_threads(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "threads", '[');
    for (size_t i = 0; i < snapshot->threads.count; i++) {
        const ThreadRow *thread = &snapshot->threads.rows[i].counts;
        const char *name = snapshot->threads.rows[i].name;
        stream_row(stream,
                   JSON_FIELDS({"id", json_integer(thread->id)},
                               {"name", name[0] != '\0' ? value_text(stream, name) : json_null()},
                               {"has_ended", json_boolean(thread->has_ended)},
                               {"allocations", value_figure(thread->allocations)},
                               {"allocated", value_figure(thread->allocated)},
                               {"frees", value_figure(thread->frees)},
                               {"remote_frees", value_figure(thread->remote_frees)}));
    }
    stream_close(stream, ']');
}

static void write_pools(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "pools", '[');
    for (size_t i = 0; i < snapshot->pools.count; i++) {
        const SnapshotPool *pool = &snapshot->pools.rows[i];
        stream_row(stream, JSON_FIELDS({"name", value_optional_text(stream, snapshot, pool->name)},
                                       {"is_destroyed", json_boolean(pool->is_destroyed)},
                                       {"item_size", value_figure(pool->item_size)},
                                       {"allocations", value_figure(pool->allocations)},
                                       AMOUNT_FIELDS("live", pool->live),
                                       {"slots", value_figure(pool->slots)},
                                       {"puddles", value_figure(pool->puddles)}));
    }
    stream_close(stream, ']');
}

static void write_puddles(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "puddles", '[');
    for (size_t i = 0; i < snapshot->puddles.count; i++) {
        const SnapshotPuddle *puddle = &snapshot->puddles.rows[i];
        const char *slots = snapshot_text(snapshot, puddle->slots);
        stream_row(stream, JSON_FIELDS({"address", value_address(puddle->address)},
                                       {"pool", json_integer(puddle->pool)},
                                       {"slots", value_text(stream, slots)}));
    }
    stream_close(stream, ']');
}

static void write_rules(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "rules", '[');
    for (size_t i = 0; i < snapshot->rules.count; i++) {
        const SnapshotRule *rule = &snapshot->rules.rows[i];
        stream_row(stream,
                   JSON_FIELDS({"name", value_optional_text(stream, snapshot, rule->name)},
                               {"origin", value_optional_text(stream, snapshot, rule->origin)},
                               AMOUNT_FIELDS("hidden", amount_if_scanned(snapshot, rule->blocks)),
                               {"hidden_errors", value_figure(rule->errors)}));
    }
    stream_close(stream, ']');
}

static void write_incidents(JsonStream *stream, const Snapshot *snapshot) {
    static const char *const kinds[INCIDENT_KINDS] = {"crash", "no_verdict", "findings"};
    stream_open(stream, "incidents", '[');
    Incident incident;
    for (size_t i = 0; verdict_incident(snapshot, i, &incident); i++) {
        bool is_crash = incident.kind == INCIDENT_CRASH;
        stream_row(
            stream,
            JSON_FIELDS({"kind", json_string(kinds[incident.kind])},
                        {"pid", json_integer(incident.pid)},
                        {"program", value_text(stream, incident.program)},
                        {"reason", is_crash ? json_null() : value_text(stream, incident.reason)},
                        {"signal", is_crash ? json_integer(incident.signal) : json_null()},
                        {"site", value_site(snapshot, incident.site)}));
    }
    stream_close(stream, ']');
}

static void write_overruns(JsonStream *stream, const Snapshot *snapshot) {
    stream_open(stream, "over_budget", '[');
    for (size_t i = 0; i < snapshot->overruns.count; i++) {
        const SnapshotOverrun *row = &snapshot->overruns.rows[i];
        stream_row(
            stream,
            JSON_FIELDS({"pid", json_integer(row->pid)},
                        {"program", value_text(stream, snapshot_text(snapshot, row->program))},
                        {"measure", json_string(measure_name(row->measure))},
                        {"limit", value_figure(row->limit)}, {"spent", value_figure(row->spent)}));
    }
    stream_close(stream, ']');
}

void json_write_process(JsonStream *stream, const Snapshot *snapshot) {
    const SnapshotProcess *process = &snapshot->process;
    text_verdict(output_scratch(stream->output), snapshot);
    json_t *verdict = value_scratch(stream);
    stream_members(
        stream,
        JSON_FIELDS({"outcome", json_string(outcome_name(verdict_of(snapshot).outcome))},
                    {"verdict", verdict}, {"notes", notes_of(stream, snapshot)},
                    {"process", identity_of(stream, snapshot)},
                    {"totals", figures_of(snapshot, totals_of(snapshot))},
                    {"missing", missing_measures_of(snapshot)},
                    {"sizes", histogram_of(snapshot, process->sizes, SIZE_BUCKETS)},
                    {"lifetimes", histogram_of(snapshot, process->lifetimes, LIFETIME_BUCKETS)}));
    write_incidents(stream, snapshot);
    write_overruns(stream, snapshot);
    write_memory(stream, snapshot);
    write_timeline(stream, snapshot);
    write_threads(stream, snapshot);
    write_pools(stream, snapshot);
    write_puddles(stream, snapshot);
    write_rules(stream, snapshot);
}
