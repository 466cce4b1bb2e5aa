// The symbol table in a module's file: the names that the library can give without the command.
// Reading the file rather than memory also serves modules that have been unloaded.
#pragma once

#include <link.h>
#include <stddef.h>

typedef struct {
    const char *bytes;
    size_t size;
    const ElfW(Sym) * symbols;
    size_t symbol_count;
    const char *names; // ends with a NUL
    size_t names_size;
    bool is_stripped; // it has only its exports
} SymbolFile;

// Fails if the file's build id is not the given one, unless the right build is still loaded.
bool symbol_file_open(SymbolFile *file, const char *path, const char *build_id);
void symbol_file_close(SymbolFile *file);
