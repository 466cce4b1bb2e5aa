#include "cli/formats/json.h"

#include "cli/formats/growth.h"

static void write_processes(JsonStream *stream, const FormatInput *input) {
    stream_open(stream, "processes", '[');
    for (size_t i = 0; input->process_count > 1 && i < input->process_count; i++) {
        stream_open(stream, NULL, '{');
        json_write_process(stream, input->processes[i]);
        stream_close(stream, '}');
    }
    stream_close(stream, ']');
}

static void write_growth(JsonStream *stream, const Snapshot *before, const Snapshot *after) {
    if (measure_missing_reason(before, MEASURE_LIVE) != NULL ||
        measure_missing_reason(after, MEASURE_LIVE) != NULL) {
        stream_members(stream, JSON_FIELDS({"growth", json_null()}));
        return;
    }
    Growth growth = {0};
    growth_compare(&growth, &stream->output->arena, before, after);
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
        stream_members(stream, JSON_FIELDS({"group_by_mark", json_boolean(input->group_by_mark)}));
    }
    json_write_process(stream, input->snapshot);
    json_write_sites(stream, input->snapshot);
    write_processes(stream, input);
    if (input->before != NULL) {
        write_growth(stream, input->before, input->snapshot);
        stream_open(stream, "before", '{');
        json_write_process(stream, input->before);
        json_write_sites(stream, input->before);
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
