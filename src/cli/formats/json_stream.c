#include "cli/formats/json_stream.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/formats/labels.h"

static void write_text(JsonStream *stream, const char *text) {
    output_write(stream->output, text, strlen(text));
}

static int gather(const char *bytes, size_t size, void *buffer) {
    buffer_append(buffer, bytes, size);
    return 0;
}

static void write_value(JsonStream *stream, json_t *value) {
    Buffer *encoded = output_scratch(stream->output);
    if (json_dump_callback(value, gather, encoded, JSON_COMPACT | JSON_ENCODE_ANY) != 0) {
        output_fail(stream->output, ENOMEM);
    }
    json_decref(value);
    const char *text = output_scratch_text(stream->output);
    for (const char *sign; stream->for_page && (sign = strchr(text, '<')) != NULL;) {
        output_write(stream->output, text, (size_t)(sign - text));
        write_text(stream, "\\u003c");
        text = sign + 1;
    }
    write_text(stream, text);
}

static void start_member(JsonStream *stream, const char *key) {
    write_text(stream, stream->has_member ? ",\n" : "");
    stream->has_member = true;
    if (key != NULL) {
        write_value(stream, json_string(key));
        write_text(stream, ":");
    }
}

void stream_open(JsonStream *stream, const char *key, char bracket) {
    start_member(stream, key);
    output_write(stream->output, &bracket, 1);
    stream->has_member = false;
}

void stream_close(JsonStream *stream, char bracket) {
    output_write(stream->output, &bracket, 1);
    stream->has_member = true;
}

void stream_members(JsonStream *stream, const JsonField *fields, size_t count) {
    for (size_t i = 0; i < count; i++) {
        start_member(stream, fields[i].key);
        write_value(stream, fields[i].value);
    }
}

static void write_list(JsonStream *stream, const JsonField *fields, size_t count, bool of_keys) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        list = value_append(list, of_keys ? json_string(fields[i].key) : fields[i].value);
    }
    start_member(stream, NULL);
    write_value(stream, list);
}

void stream_row(JsonStream *stream, const JsonField *fields, size_t count) {
    if (!stream->for_page) {
        start_member(stream, NULL);
        write_value(stream, value_object(fields, count));
        return;
    }
    if (!stream->has_member) {
        write_list(stream, fields, count, true);
    }
    write_list(stream, fields, count, false);
}

static json_t *unless_failed(json_t *container, int status) {
    if (status != 0) {
        json_decref(container);
        return NULL;
    }
    return container;
}

json_t *value_object(const JsonField *fields, size_t count) {
    json_t *object = json_object();
    int status = 0;
    for (size_t i = 0; i < count; i++) {
        status |= json_object_set_new_nocheck(object, fields[i].key, fields[i].value);
    }
    return unless_failed(object, status);
}

json_t *value_append(json_t *list, json_t *item) {
    return unless_failed(list, json_array_append_new(list, item));
}

json_t *value_figure(uint64_t figure) {
    return figure <= INT64_MAX ? json_integer((json_int_t)figure) : json_null();
}

// 64-bit patterns are strings, since many readers keep only 53 bits of a number.
json_t *value_address(uint64_t address) {
    return json_sprintf("0x%" PRIx64, address);
}

json_t *value_site_id(uint64_t id) {
    return json_sprintf("%016" PRIx64, id);
}

json_t *value_text(JsonStream *stream, const char *text) {
    label_text(output_scratch(stream->output), text, "");
    return value_scratch(stream);
}

json_t *value_scratch(JsonStream *stream) {
    return json_string_nocheck(output_scratch_text(stream->output));
}
