#include "trace/loaded_file.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "os/files.h"
#include "os/system_call.h"
#include "trace/module.h"

// Debian 11's headers lack it.
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

// A file starts with its table of segments and its build id, which tell it from any other build.
#define TELLING_BYTES 1024

static bool is_module(const Module *module, const char *path, const char *build_id) {
    if (strcmp(module_build_id(module).text, build_id) != 0) {
        return false;
    }
    char own_path[PATH_MAX];
    if (build_id[0] == '\0') {
        module_path(module->map, own_path, sizeof own_path);
    }
    // The kernel appends " (deleted)" to the program's path.
    return build_id[0] != '\0' ||
           (strncmp(own_path, path, strlen(path)) == 0 &&
            (own_path[strlen(path)] == '\0' || strcmp(own_path + strlen(path), " (deleted)") == 0));
}

// Where the start of the module's file is mapped. Empty if the program can write there.
static Range find_file_start(const char *path, const char *build_id) {
    for (const struct link_map *map = modules_first();
         map != NULL && pages_readable((uintptr_t)map); map = map->l_next) {
        Module module;
        if (module_from_map(map, &module) && is_module(&module, path, build_id)) {
            const ElfW(Phdr) *first = module_segment(&module, PT_LOAD);
            bool is_usable = first != NULL && first->p_offset == 0 && (first->p_flags & PF_W) == 0;
            return is_usable ? module_segment_range(&module, first) : (Range){0};
        }
    }
    return (Range){0};
}

static bool is_at_path(Range loaded, const char *path) {
    char start[TELLING_BYTES];
    size_t size = MIN(loaded.end - loaded.start, sizeof start);
    int descriptor = file_open(path, O_RDONLY | O_NONBLOCK);
    bool is_same = descriptor >= 0 &&
                   SYSTEM_CALL(SYS_read, descriptor, start, size) == (long)size &&
                   memcmp(start, (const void *)loaded.start, size) == 0;
    file_close(descriptor);
    return is_same;
}

// mremap moves the page, and the kernel refills the module's address from the file. Should the two
// pages differ, as when a debugger has put a breakpoint there, the page goes back.
static Range copy_first_page(uintptr_t start) {
    size_t size = page_size();
    long copy = SYSTEM_CALL(SYS_mremap, start, size, size, MREMAP_MAYMOVE | MREMAP_DONTUNMAP);
    if (system_call_failed(copy)) {
        return (Range){0};
    }
    if (memcmp((const void *)copy, (const void *)start, size) != 0) {
        SYSTEM_CALL(SYS_mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
        return (Range){0};
    }
    return (Range){(uintptr_t)copy, (uintptr_t)copy + size};
}

// False if the file is not that long. The range is still to be unmapped.
static bool grow(Range *file, size_t size) {
    size_t old_size = file->end - file->start;
    size = round_up(size, page_size());
    if (size <= old_size) {
        return size != 0;
    }
    long start = SYSTEM_CALL(SYS_mremap, file->start, old_size, size, MREMAP_MAYMOVE);
    if (system_call_failed(start)) {
        return false;
    }
    *file = (Range){(uintptr_t)start, (uintptr_t)start + size};
    return pages_readable(file->end - page_size());
}

// The size of the file is not known, but its sections say how much of it matters.
static bool grow_to_sections(Range *file) {
    ElfW(Ehdr) header = *(const ElfW(Ehdr) *)file->start;
    size_t size = header.e_shoff + header.e_shnum * sizeof(ElfW(Shdr));
    if (header.e_shnum == 0 || size < header.e_shoff || !grow(file, size)) {
        return false;
    }
    const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(file->start + header.e_shoff);
    for (const ElfW(Shdr) *section = sections; section < sections + header.e_shnum; section++) {
        size =
            MAX(size, section->sh_type != SHT_NOBITS ? section->sh_offset + section->sh_size : 0);
    }
    return grow(file, size);
}

Range loaded_file_if_gone(const char *path, const char *build_id) {
    Range loaded = path[0] == '/' ? find_file_start(path, build_id) : (Range){0};
    if (loaded.start == 0 || !pages_readable(loaded.start) || is_at_path(loaded, path)) {
        return (Range){0};
    }
    Range file = copy_first_page(loaded.start);
    if (file.start != 0 && !grow_to_sections(&file)) {
        pages_unmap((void *)file.start, file.end - file.start);
        return (Range){0};
    }
    return file;
}
