// One field of Options, set from text and shown as text, as its row in the table directs.
#pragma once

#include "options/table.h"
#include "options/values.h"

// `quote` is the quote that enclosed the value, which is doubled inside it, or '\0'. On failure
// the field is unchanged.
bool field_set(Options *options, const OptionRow *row, Span value, char quote);

// The value in its usual spelling: in `room`, or wherever it already is.
const char *field_show(const Options *options, const OptionRow *row, char room[VALUE_TEXT_LIMIT]);

// What field_set accepts, as a phrase: "a number from 1 to 128".
void field_explain(const OptionRow *row, char *phrase, size_t size);
