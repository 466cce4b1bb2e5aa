// Recognises the functions that allocate on behalf of their callers.
#pragma once

// Takes a demangled or a mangled name.
bool wrapper_is_function(const char *name);

// The source of a language's standard library, whose inlined calls often lack their namespace.
bool wrapper_is_source(const char *file);

// libc, the loader and the C++ runtimes.
bool wrapper_is_module(const char *path);
