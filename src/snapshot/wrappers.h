// Recognises the functions that allocate on behalf of their callers.
#pragma once

// Takes a demangled or a mangled name.
bool wrapper_is_function(const char *name);

// A system header or the source of a language's library, whose inlined calls often lack their
// namespace.
bool wrapper_is_source(const char *file);

// The methods by which the C++ and Rust containers move to a larger block.
bool wrapper_grows_container(const char *name);

// libc, the loader, the C++ and Rust runtimes, and GLib.
bool wrapper_is_module(const char *path);

// CPython itself, its standard extension modules, and the library through which ctypes makes calls.
bool wrapper_is_interpreter(const char *path);

// The Python code that carries out an import statement.
bool wrapper_is_importer(const char *file);

// Python's standard library, or an installed package.
bool wrapper_is_python_library(const char *file);

// A library that came with the system. It may get the blame, but the user cannot change it.
bool wrapper_is_system_library(const char *path);
