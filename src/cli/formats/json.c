#include "cli/formats/json.h"

#include "cli/formats/growth.h"
#include "cli/formats/process_labels.h"

static void write_processes(JsonStream *stream, const FormatInput *input, const SiteFacts *whole) {
    size_t count = input->process_count > 1 ? input->process_count : 0;
    const char **labels =
        count != 0 ? process_labels(&stream->output->arena, input->processes, count) : NULL;
    JsonParts parts;
    bool has_sites = count != 0 && stream->for_page && json_parts_start(&parts, whole, count);
    stream_open(stream, "processes", '[');
    for (size_t i = 0; labels != NULL && i < count; i++) {
        stream_open(stream, NULL, '{');
        stream_members(stream, JSON_FIELDS({"label", json_string_nocheck(labels[i])}));
        json_write_process(stream, input->processes[i]);
        if (has_sites) {
            json_write_part(stream, &parts, input->processes[i]);
        }
        stream_close(stream, '}');
    }
    stream_close(stream, ']');
}

// False if memory ran out, which the output then knows.
static bool write_run(JsonStream *stream, const Snapshot *snapshot, SiteFacts *facts) {
    if (!headlines_open(&facts->headlines, snapshot, &stream->output->arena) ||
        !site_facts_finish(facts)) {
        return false;
    }
    json_write_process(stream, snapshot);
    json_write_sites(stream, facts);
    return true;
}

static void write_growth(JsonStream *stream, const Snapshot *before, const Snapshot *after,
                         Measure measure) {
    stream_members(stream, JSON_FIELDS({"growth_measure", json_string(measure_name(measure))}));
    if (measure_missing_reason(before, measure) != NULL ||
        measure_missing_reason(after, measure) != NULL) {
        stream_members(stream, JSON_FIELDS({"growth_total", json_null()}, {"growth", json_null()}));
        return;
    }
    stream_members(stream, JSON_FIELDS({"growth_total",
                                        json_integer(growth_of_total(before, after, measure))}));
    Growth growth = {0};
    growth_compare(&growth, &stream->output->arena, before, after, measure);
    stream_open(stream, "growth", '[');
    for (size_t i = 0; i < growth.count; i++) {
        const SiteGrowth *site = &growth.sites[i];
        if (site->bytes != 0 || site->blocks != 0) {
            json_t *id = site->after != 0 ? value_site(after, site->after)
                                          : value_site(before, site->before);
            stream_row(stream, JSON_FIELDS({"site", id}, {"bytes", json_integer(site->bytes)},
                                           {"blocks", json_integer(site->blocks)},
                                           {"is_new", json_boolean(site->before == 0)},
                                           {"is_gone", json_boolean(site->after == 0)}));
        }
    }
    stream_close(stream, ']');
}

void json_write_document(JsonStream *stream, const FormatInput *input) {
    stream_open(stream, NULL, '{');
    stream_members(stream, JSON_FIELDS({"format", json_string("puddle")},
                                       {"version", json_integer(JSON_FORMAT_VERSION)},
                                       {"puddle_version", json_string(PUDDLE_VERSION)}));
    if (stream->for_page) {
        stream_members(stream,
                       JSON_FIELDS({"group_by_mark", json_boolean(input->group_by_mark)},
                                   {"measure", input->has_chosen_measure
                                                   ? json_string(measure_name(input->measure))
                                                   : json_null()}));
    }
    SiteFacts facts;
    if (write_run(stream, input->snapshot, &facts)) {
        write_processes(stream, input, &facts);
    }
    if (input->before != NULL) {
        write_growth(stream, input->before, input->snapshot, input->measure);
        stream_open(stream, "before", '{');
        write_run(stream, input->before, &facts);
        stream_close(stream, '}');
    }
    stream_close(stream, '}');
    output_write(stream->output, "\n", 1);
}

bool format_json(FILE *out, const FormatInput *input) {
    Output output;
    output_start(&output, out);
    json_write_document(&(JsonStream){.output = &output}, input);
    return output_finish(&output);
}
