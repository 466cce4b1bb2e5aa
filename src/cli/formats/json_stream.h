// Writes a JSON document piece by piece, so that only one row of a table is in memory at a time.
// Jansson encodes all but the counts. A NULL value means that memory ran out, and fails the output.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "cli/formats/output.h"

typedef struct {
    Output *output;
    // For a page: "<" is escaped, and a table is a list of its keys followed by lists of values.
    bool for_page;
    bool has_member; // the object or list that is open
} JsonStream;

typedef struct {
    const char *key;
    json_t *value;
} JsonField;

// Passes fields written as {"key", value}, ... to one of the functions that take them.
#define JSON_FIELDS(...)                                                                           \
    (const JsonField[]){__VA_ARGS__}, sizeof((const JsonField[]){__VA_ARGS__}) / sizeof(JsonField)

// Opens an object ('{') or a list ('['). `key` is NULL except inside an object.
void stream_open(JsonStream *stream, const char *key, char bracket);
void stream_close(JsonStream *stream, char bracket);

// These three release the values.
void stream_members(JsonStream *stream, const JsonField *fields, size_t count);
void stream_row(JsonStream *stream, const JsonField *fields, size_t count);
json_t *value_object(const JsonField *fields, size_t count);

// Returns the list with the item added; NULL if either is.
json_t *value_append(json_t *list, json_t *item);

json_t *value_figure(uint64_t figure); // null for UNMEASURED
json_t *value_address(uint64_t address);
json_t *value_site_id(uint64_t id);

// Any bytes, spelled as label_text does.
json_t *value_text(JsonStream *stream, const char *text);

// What the scratch buffer holds, which is escaped already.
json_t *value_scratch(JsonStream *stream);
