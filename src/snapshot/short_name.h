// Function names as a person would say them. A demangled C++ name can run to thousands of
// characters, with the method that matters somewhere in the middle.
#pragma once

#include "snapshot/buffer.h"

// Appends the name, escaped, without its return type, with long template arguments as <...>, and
// with std::string for what that stands for. If it is still long, its parameters become (...), and
// then it loses its start. The last part, the method's own name, always stays.
void short_name_append(Buffer *out, const char *name);

// Appends host text, escaped. If it is longer than `limit`, "..." stands for its start.
void short_name_append_end(Buffer *out, const char *text, size_t limit);
