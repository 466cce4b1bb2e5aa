// The addresses to be named in one module, and what has been learnt about each. They are sorted, so
// that one pass over the symbols or the DWARF serves them all. Strings belong to the open files.
#pragma once

#include <elfutils/libdw.h>

#include "os/arena.h"

typedef struct {
    const char *file;      // NULL: unknown
    const char *directory; // what a relative `file` is relative to, or NULL
    uint32_t line;
} SourceLine;

// A function, or a call that was inlined into `outer`.
typedef struct Scope {
    const char *name;        // may be NULL or mangled
    const char *source_name; // as it is written, without its class or parameters; may be NULL
    const struct Scope *outer;
    SourceLine call;
} Scope;

typedef struct {
    uint64_t address;
    uint32_t frame;
    bool is_data;

    const char *symbol; // NULL: none covers the address
    uint64_t symbol_start;
    uint64_t symbol_size;
    bool symbol_is_local;

    const Scope *scope; // the innermost
    SourceLine source;
} Place;

typedef struct {
    Place *first;
    Place *end;
} Places;

// Those from `start` up to, but not including, `end`.
Places places_within(Places all, uint64_t start, uint64_t end);

// Gives each place the best function or variable whose extent covers it.
void places_read_symbols(Places all, Elf *elf);

// Gives each place in code its source line and its scopes. False if some scopes are in a split
// unit that could not be read.
bool places_read_dwarf(Places all, Dwarf *dwarf, Arena *arena);
