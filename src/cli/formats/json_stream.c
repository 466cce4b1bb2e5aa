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

static void write_count(JsonStream *stream, json_int_t count) {
    char digits[sizeof "9223372036854775807"];
    char *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + count % 10);
    } while ((count /= 10) != 0);
    output_write(stream->output, first, (size_t)(digits + sizeof digits - first));
}

// Most of a document is counts, which take Jansson several times as long.
static void write_value(JsonStream *stream, json_t *value) {
    if (json_is_integer(value) && json_integer_value(value) >= 0) {
        write_count(stream, json_integer_value(value));
        json_decref(value);
        return;
    }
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

// Keys are this program's own words, and need no escaping.
static void write_key(JsonStream *stream, const char *key) {
    write_text(stream, "\"");
    write_text(stream, key);
    write_text(stream, "\":");
}

static void start_member(JsonStream *stream, const char *key) {
    write_text(stream, stream->has_member ? ",\n" : "");
    stream->has_member = true;
    if (key != NULL) {
        write_key(stream, key);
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

void stream_row(JsonStream *stream, const JsonField *fields, size_t count) {
    if (stream->for_page && !stream->has_member) {
        stream_open(stream, NULL, '[');
        for (size_t i = 0; i < count; i++) {
            write_text(stream, i != 0 ? "," : "");
            write_value(stream, json_string(fields[i].key));
        }
        stream_close(stream, ']');
    }
    stream_open(stream, NULL, stream->for_page ? '[' : '{');
    for (size_t i = 0; i < count; i++) {
        write_text(stream, i != 0 ? "," : "");
        if (!stream->for_page) {
            write_key(stream, fields[i].key);
        }
        write_value(stream, fields[i].value);
    }
    stream_close(stream, stream->for_page ? ']' : '}');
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
