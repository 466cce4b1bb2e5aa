#include "cli/launch/inspect.h"

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/names/binary.h"

#define SCRIPT_DEPTH_LIMIT 8
#define FIRST_LINE_LIMIT 256 // as the kernel has it
#define BLANKS " \t\r\n"

static const char *search_path(Arena *arena, const char *program) {
    if (strchr(program, '/') != NULL) {
        return program;
    }
    const char *list = getenv("PATH");
    char *folders = path_format(arena, "%s", list != NULL ? list : "/bin:/usr/bin");
    for (const char *folder; (folder = strsep(&folders, ":")) != NULL;) {
        const char *path = path_format(arena, "%s/%s", folder[0] ? folder : ".", program);
        if (access(path, X_OK) == 0 && !path_is_folder(path)) {
            return path;
        }
    }
    return "";
}

// The program that a script's first line runs, or NULL.
static const char *script_interpreter(Arena *arena, const char *path) {
    char line[FIRST_LINE_LIMIT + 1] = {0};
    int file = file_open_regular(path);
    if (file < 0) {
        return NULL;
    }
    bool is_script = read(file, line, FIRST_LINE_LIMIT) > 2 && strncmp(line, "#!", 2) == 0;
    close(file);
    *strchrnul(line, '\n') = '\0';
    char *rest;
    const char *word = is_script ? strtok_r(line + 2, BLANKS, &rest) : NULL;
    if (word == NULL || strcmp(basename(word), "env") != 0) {
        return word != NULL ? path_format(arena, "%s", word) : NULL;
    }
    do {
        word = strtok_r(NULL, BLANKS, &rest);
    } while (word != NULL && (word[0] == '-' || strchr(word, '=') != NULL));
    return word != NULL ? search_path(arena, path_format(arena, "%s", word)) : NULL;
}

// The loader ignores LD_PRELOAD in a program that starts with more rights than its caller.
static bool gains_privileges(const char *path) {
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
        (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0)) {
        return false;
    }
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool is_other_architecture(Elf *program, const char *library_path) {
    ElfFile library = {0};
    GElf_Ehdr ours;
    GElf_Ehdr theirs;
    bool differs =
        elf_file_open(&library, library_path) && gelf_getehdr(library.elf, &ours) &&
        gelf_getehdr(program, &theirs) &&
        (ours.e_machine != theirs.e_machine || ours.e_ident[EI_CLASS] != theirs.e_ident[EI_CLASS]);
    elf_file_close(&library);
    return differs;
}

// The path of the program's loader, or NULL.
static const char *find_loader(Arena *arena, Elf *elf) {
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    GElf_Phdr segment;
    for (int i = 0; bytes != NULL && gelf_getphdr(elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_INTERP && segment.p_offset < size) {
            int length = (int)MIN(size - segment.p_offset, PATH_MAX);
            return path_format(arena, "%.*s", length, bytes + segment.p_offset);
        }
    }
    return NULL;
}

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

static Inspection inspect_elf(Arena *arena, Elf *elf, const char *library) {
    if (is_other_architecture(elf, library)) {
        return (Inspection){.obstacle = "is built for another architecture",
                            .rejects_preload = true};
    }
    const char *loader = find_loader(arena, elf);
    Linkage linkage = read_linkage(elf);
    if (loader == NULL && !linkage.is_library) {
        return (Inspection){.obstacle = "is statically linked"};
    }
    if (loader != NULL && strstr(loader, "ld-musl") != NULL) {
        return (Inspection){.obstacle = "is built for musl, not glibc", .rejects_preload = true};
    }
    if (linkage.has_sanitizer) {
        return (Inspection){.obstacle = "is built with a sanitizer, which has its own allocator",
                            .rejects_preload = true};
    }
    if (linkage.defines_malloc && loader != NULL) {
        return (Inspection){.obstacle = "has its own allocator: it defines malloc"};
    }
    return (Inspection){0};
}

Inspection inspect_program(Arena *arena, const char *program, const char *library) {
    const char *path = search_path(arena, program);
    if (access(path, F_OK) != 0) {
        return (Inspection){.start_error = errno};
    }
    int depth = 0;
    for (const char *next; depth < SCRIPT_DEPTH_LIMIT && (next = script_interpreter(arena, path));
         depth++) {
        path = next;
    }
    Inspection found = {0};
    ElfFile file = {0};
    if (elf_file_open(&file, path)) {
        found = inspect_elf(arena, file.elf, library);
        elf_file_close(&file);
    }
    if (found.obstacle == NULL && gains_privileges(path)) {
        found.obstacle = "is setuid, setgid or has capabilities, so the loader ignores preloads";
    }
    if (found.obstacle != NULL) {
        found.obstacle = depth > 0
                             ? path_format(arena, "its interpreter %s %s", path, found.obstacle)
                             : path_format(arena, "it %s", found.obstacle);
    }
    return found;
}
