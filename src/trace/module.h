// The loaded modules, read from the loader's own structures without its locks: another thread may
// hold those and be waiting for malloc.
#pragma once

#include <link.h>
#include <stdint.h>

#include "base/vocabulary.h"
#include "os/pages.h"

typedef struct {
    const struct link_map *map;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    uintptr_t bias; // added to the file's addresses
} Module;

// The first module of the main namespace, which is the program; `l_next` leads on in search order.
const struct link_map *modules_first(void);

const struct link_map *module_of_puddle(void);

bool module_from_map(const struct link_map *map, Module *module);

// The module that `address` lies in. It must not be unloaded meanwhile.
bool module_containing(uintptr_t address, Module *module);

// The loadable segment that holds `address`, or NULL.
const ElfW(Phdr) * module_segment_at(const Module *module, uintptr_t address);

// The first segment of a type, or NULL.
const ElfW(Phdr) * module_segment(const Module *module, uint32_t type);

static inline Range module_segment_range(const Module *module, const ElfW(Phdr) * segment) {
    uintptr_t start = module->bias + segment->p_vaddr;
    return (Range){start, start + segment->p_memsz};
}

bool module_is_puddle(const struct link_map *map);
bool module_is_program(const struct link_map *map);
bool module_is_loader(const struct link_map *map);
bool module_is_libc(const struct link_map *map);

typedef struct {
    char text[2 * BUILD_ID_LIMIT + 1]; // lower-case hexadecimal; empty if there is none
} BuildId;

BuildId module_build_id(const Module *module);
bool build_id_from_notes(Range notes, size_t alignment, BuildId *id);

// An absolute path, where the module has one.
void module_path(const struct link_map *map, char *buffer, size_t capacity);
