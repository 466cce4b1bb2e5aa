// Finds and opens the files that describe a module. A file is used only if it proves to be of the
// same build, because a wrong name misleads more than none.
#pragma once

#include <elfutils/libdw.h>

#include "os/arena.h"

typedef struct {
    const char **folders; // searched first: copies of binaries and debug files, or a system's root
    size_t folder_count;
    bool is_quick; // no debuginfod, and no inflating of the system's compressed DWARF
} Search;

typedef struct {
    Elf *elf; // NULL: not found
    int descriptor;
    const char *path;
} ElfFile;

typedef struct {
    const char *path;
    const char *build_id; // hexadecimal; empty if it has none
    uint64_t seen_at;     // when it was last known to be at `path`, in ns since 1970; 0: unknown

    uint64_t written_at;       // the file at `path`, when it was opened
    bool has_changed;          // the file at `path` is of another build
    const char *real_path;     // of `image`, with every link followed; NULL if it was not found
    const char *dwarf_problem; // why its debug data cannot be read, as a clause; or NULL
    ElfFile image;
    Elf *mini_debug; // the symbols that a stripped image keeps in .gnu_debugdata, or NULL
    char *mini_debug_bytes;
    ElfFile debug;
    ElfFile shared_debug; // what dwz factored out of several debug files
    Dwarf *dwarf;
    Dwarf *shared_dwarf;
} Binary;

// Fills in the rest of a Binary whose first three fields are set.
void binary_open(Binary *binary, const Search *search, Arena *arena);
void binary_close(Binary *binary);

// True if opening a Binary with these three fields would give the same as this open one.
bool binary_serves(const Binary *binary, const char *path, const char *build_id, uint64_t seen_at);

// False if the file is not there or is not ELF.
bool elf_file_open(ElfFile *file, const char *path);
void elf_file_close(ElfFile *file);
