#include "trace/symbol_file.h"

#include <string.h>
#include <sys/mman.h>

#include "os/files.h"
#include "os/system_call.h"
#include "trace/loaded_file.h"
#include "trace/module.h"

static bool map_file(SymbolFile *file, const char *path) {
    int descriptor = file_open(path, O_RDONLY | O_NONBLOCK);
    struct stat status;
    const char *bytes = NULL;
    if (file_status(descriptor, &status) && (size_t)status.st_size >= sizeof(ElfW(Ehdr))) {
        bytes = pages_map_as(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    }
    file_close(descriptor);
    if (bytes == NULL) {
        return false;
    }
    *file = (SymbolFile){.bytes = bytes, .size = (size_t)status.st_size};
    return true;
}

static bool holds(const SymbolFile *file, size_t offset, size_t size, size_t alignment) {
    return offset <= file->size && size <= file->size - offset && offset % alignment == 0;
}

static bool find_symbols(SymbolFile *file, const char *build_id) {
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)file->bytes;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        !holds(file, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr)), alignof(ElfW(Shdr)))) {
        return false;
    }
    const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(file->bytes + header->e_shoff);
    const ElfW(Shdr) *table = NULL;
    BuildId id = {""};
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        uintptr_t start = (uintptr_t)file->bytes + section->sh_offset;
        size_t alignment = section->sh_type == SHT_NOTE ? alignof(ElfW(Nhdr)) : alignof(ElfW(Sym));
        if (!holds(file, section->sh_offset, section->sh_size, alignment)) {
            continue;
        }
        if (section->sh_type == SHT_NOTE) {
            build_id_from_notes((Range){start, start + section->sh_size}, section->sh_addralign,
                                &id);
        } else if (section->sh_type == SHT_SYMTAB ||
                   (section->sh_type == SHT_DYNSYM && table == NULL)) {
            table = section;
        }
    }
    if (table == NULL || table->sh_link >= header->e_shnum || strcmp(id.text, build_id) != 0) {
        return false;
    }
    const ElfW(Shdr) *names = &sections[table->sh_link];
    if (names->sh_size == 0 || !holds(file, names->sh_offset, names->sh_size, 1)) {
        return false;
    }
    file->symbols = (const ElfW(Sym) *)(file->bytes + table->sh_offset);
    file->symbol_count = table->sh_size / sizeof *file->symbols;
    file->names = file->bytes + names->sh_offset;
    file->names_size = names->sh_size;
    file->is_stripped = table->sh_type != SHT_SYMTAB;
    return file->names[file->names_size - 1] == '\0';
}

bool symbol_file_open(SymbolFile *file, const char *path, const char *build_id) {
    Range loaded = loaded_file_if_gone(path, build_id);
    *file = (SymbolFile){.bytes = (const char *)loaded.start, .size = loaded.end - loaded.start};
    if (loaded.start == 0 && !map_file(file, path)) {
        return false;
    }
    if (!find_symbols(file, build_id)) {
        symbol_file_close(file);
        return false;
    }
    return true;
}

void symbol_file_close(SymbolFile *file) {
    pages_unmap((void *)file->bytes, file->size);
}
