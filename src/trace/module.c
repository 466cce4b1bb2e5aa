#include "trace/module.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/numbers.h"
#include "os/emulator.h"
#include "os/files.h"
#include "os/process.h"

// The loader defines it. Weak, so that libc stays the only library that Puddle names as needed.
#pragma weak _r_debug

const struct link_map *modules_first(void) {
    return _r_debug.r_map;
}

const struct link_map *module_of_puddle(void) {
    const struct link_map *map = modules_first();
    while (map->l_next != NULL && !module_is_puddle(map)) {
        map = map->l_next;
    }
    return map;
}

static bool from_header(const struct link_map *map, uintptr_t start, Module *module) {
    *module = (Module){.map = map, .bias = map->l_addr};
    if (module_is_program(map)) {
        module->segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
        module->segment_count = getauxval(AT_PHNUM);
        return true;
    }
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) {
        return false;
    }
    module->segments = (const ElfW(Phdr) *)(start + header->e_phoff);
    module->segment_count = header->e_phnum;
    return true;
}

bool module_from_map(const struct link_map *map, Module *module) {
    return (module_is_program(map) || pages_readable(map->l_addr)) &&
           from_header(map, map->l_addr, module);
}

#if __GLIBC_PREREQ(2, 35)

bool module_containing(uintptr_t address, Module *module) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 &&
           (from_header(found.dlfo_link_map, (uintptr_t)found.dlfo_map_start, module) ||
            module_from_map(found.dlfo_link_map, module));
}

#else

// Another thread may free a link as we pass it, so each is probed, and only the one module that
// can hold the address has its headers read.
bool module_containing(uintptr_t address, Module *module) {
    const struct link_map *nearest = NULL;
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        if (!pages_readable((uintptr_t)map)) {
            break;
        }
        if (map->l_addr <= address && (nearest == NULL || map->l_addr > nearest->l_addr)) {
            nearest = map;
        }
    }
    return nearest != NULL && module_from_map(nearest, module) &&
           module_segment_at(module, address) != NULL;
}

#endif

const ElfW(Phdr) * module_segment_at(const Module *module, uintptr_t address) {
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - module->bias - segment->p_vaddr < segment->p_memsz) {
            return segment;
        }
    }
    return NULL;
}

const ElfW(Phdr) * module_segment(const Module *module, uint32_t type) {
    for (size_t i = 0; i < module->segment_count; i++) {
        if (module->segments[i].p_type == type) {
            return &module->segments[i];
        }
    }
    return NULL;
}

bool module_is_puddle(const struct link_map *map) {
    return map->l_ld == _DYNAMIC;
}

bool module_is_program(const struct link_map *map) {
    return map == modules_first();
}

bool module_is_loader(const struct link_map *map) {
    return map->l_addr == _r_debug.r_ldbase;
}

bool module_is_libc(const struct link_map *map) {
    const char *slash = strrchr(map->l_name, '/');
    return slash != NULL && strcmp(slash + 1, LIBC_SO) == 0;
}

bool build_id_from_notes(Range notes, size_t alignment, BuildId *id) {
    alignment = alignment == 8 ? 8 : 4;
    while (notes.start + sizeof(ElfW(Nhdr)) + sizeof "GNU" <= notes.end) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)notes.start;
        uintptr_t value = notes.start + round_up(sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0 && note->n_descsz <= BUILD_ID_LIMIT &&
            value + note->n_descsz <= notes.end) {
            char *digit = id->text;
            for (const uint8_t *byte = (const uint8_t *)value;
                 (uintptr_t)byte < value + note->n_descsz; byte++) {
                *digit++ = "0123456789abcdef"[*byte >> 4];
                *digit++ = "0123456789abcdef"[*byte & 0xF];
            }
            *digit = '\0';
            return true;
        }
        notes.start = value + round_up(note->n_descsz, alignment);
    }
    return false;
}

BuildId module_build_id(const Module *module) {
    BuildId id = {""};
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        Range notes = module_segment_range(module, segment);
        if (segment->p_type == PT_NOTE && module_segment_at(module, notes.start) != NULL &&
            build_id_from_notes(notes, segment->p_align, &id)) {
            break;
        }
    }
    return id;
}

void module_path(const struct link_map *map, char *buffer, size_t capacity) {
    const char *name = map->l_name;
    if (module_is_program(map)) {
        const char *link = kernel_traits()->program_link;
        // Without a loader of its own, the kernel ran the loader and that ran the program.
        if (getauxval(AT_BASE) != 0 && file_read_link(link, buffer, capacity)) {
            return;
        }
        name = process_arguments()[0] != NULL ? process_arguments()[0] : "";
    }
    bool is_relative_path = name[0] != '/' && strchr(name, '/') != NULL;
    if (!is_relative_path || !file_current_directory(buffer, capacity)) {
        buffer[0] = '\0';
    }
    if (!file_join_path(buffer, capacity, buffer, name + (strncmp(name, "./", 2) == 0 ? 2 : 0))) {
        buffer[0] = '\0';
    }
}
