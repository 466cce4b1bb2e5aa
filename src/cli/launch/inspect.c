#include "cli/launch/inspect.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "cli/basics/messages.h"
#include "cli/names/binary.h"
#include "os/executable.h"
#include "snapshot/run_protocol.h"

typedef struct {
    bool is_library; // such as the loader itself, which can be run
    bool defines_malloc;
    bool has_sanitizer;
} Linkage;

static bool starts_with_any(const char *name, const char *const *prefixes) {
    for (; name != NULL && *prefixes != NULL; prefixes++) {
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0) {
            return true;
        }
    }
    return false;
}

static void read_dynamic_section(Linkage *linkage, Elf *elf, Elf_Data *data, size_t strings) {
    static const char *const runtimes[] = {"libasan.", "libhwasan.",       "liblsan.",
                                           "libtsan.", "libclang_rt.asan", NULL};
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) != NULL; i++) {
        linkage->is_library |= entry.d_tag == DT_SONAME;
        linkage->has_sanitizer |=
            entry.d_tag == DT_NEEDED &&
            starts_with_any(elf_strptr(elf, strings, entry.d_un.d_val), runtimes);
    }
}

static void read_exports(Linkage *linkage, Elf *elf, Elf_Data *data, size_t strings) {
    static const char *const interceptors[] = {"__interceptor_malloc", NULL};
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != NULL; i++) {
        const char *name = elf_strptr(elf, strings, symbol.st_name);
        if (name != NULL && symbol.st_shndx != SHN_UNDEF) {
            linkage->defines_malloc |= strcmp(name, "malloc") == 0;
            linkage->has_sanitizer |= starts_with_any(name, interceptors);
        }
    }
}

static Linkage read_linkage(Elf *elf) {
    Linkage linkage = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) != NULL && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_DYNAMIC) {
            read_dynamic_section(&linkage, elf, elf_getdata(section, NULL), header.sh_link);
        } else if (header.sh_type == SHT_DYNSYM) {
            read_exports(&linkage, elf, elf_getdata(section, NULL), header.sh_link);
        }
    }
    return linkage;
}

static void look_for_allocators(Executable *found) {
    ElfFile file = {};
    Linkage linkage = elf_file_open(&file, found->path) ? read_linkage(file.elf) : (Linkage){};
    elf_file_close(&file);
    if (linkage.has_sanitizer) {
        found->obstacle = "is built with a sanitizer, which has its own allocator";
        found->rejects_preload = true;
    } else if (linkage.defines_malloc && !linkage.is_library) {
        found->obstacle = "has its own allocator: it defines malloc";
    }
}

Inspection inspect_program(Arena *arena, const char *program) {
    Executable found;
    executable_inspect(&found, AT_FDCWD, program, FIND_THROUGH_ENV);
    bool stays_silent = found.obstacle != NULL && !found.is_behind_env;
    if (found.error == 0 && found.obstacle == NULL) {
        look_for_allocators(&found);
    }
    char *obstacle = NULL;
    if (found.obstacle != NULL) {
        obstacle = must(arena_take(arena, EVENT_REASON_LIMIT, 1));
        executable_explain(&found, obstacle, EVENT_REASON_LIMIT);
    }
    return (Inspection){found.error, obstacle, found.rejects_preload,
                        stays_silent || found.rejects_preload};
}
