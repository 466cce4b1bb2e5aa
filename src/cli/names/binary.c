#include "cli/names/binary.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/numbers.h"
#include "base/vocabulary.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"

#define SYSTEM_DEBUG "/usr/lib/debug"
#define MINI_DEBUG_LIMIT (256 * MIB)

// Debian 12's headers lack this constant.
#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

// One file being looked for, and what it must prove.
typedef struct {
    const Search *search;
    Arena *arena;
    const char *build_id;
    bool needs_checksum; // without a build id, a debug link's checksum is the proof
    GElf_Word checksum;
    ElfFile *found;
} Hunt;

static bool adopt(ElfFile *file, int descriptor, const char *path) {
    if (descriptor < 0) {
        return false;
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        close(descriptor);
        return false;
    }
    *file = (ElfFile){.elf = elf, .descriptor = descriptor, .path = path};
    return true;
}

bool elf_file_open(ElfFile *file, const char *path) {
    return adopt(file, file_open_regular(path), path);
}

void elf_file_close(ElfFile *file) {
    if (file->elf != NULL) {
        elf_end(file->elf);
        close(file->descriptor);
    }
    *file = (ElfFile){0};
}

static const char *hexadecimal(Arena *arena, const void *bytes, ssize_t size) {
    size_t count = size > 0 ? MIN((size_t)size, BUILD_ID_LIMIT) : 0;
    char *text = must(arena_take(arena, 2 * count + 1, 1));
    for (size_t i = 0; i < count; i++) {
        sprintf(text + 2 * i, "%02x", ((const unsigned char *)bytes)[i]);
    }
    return text;
}

// Keeps the file just opened if it is the one wanted.
static bool verify(const Hunt *hunt) {
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(hunt->found->elf, &id);
    bool is_same = strcmp(hexadecimal(hunt->arena, id, id_size), hunt->build_id) == 0;
    if (is_same && hunt->needs_checksum) {
        size_t size;
        const char *bytes = elf_rawfile(hunt->found->elf, &size);
        is_same = bytes != NULL && crc32_z(0, (const Bytef *)bytes, size) == hunt->checksum;
    }
    if (!is_same) {
        elf_file_close(hunt->found);
    }
    return is_same;
}

static bool try_path(const Hunt *hunt, const char *folder, const char *middle, const char *name) {
    const char *path = path_format(hunt->arena, "%s%s%s", folder, middle, name);
    return elf_file_open(hunt->found, path) && verify(hunt);
}

static bool try_folders(const Hunt *hunt, const char *middle, const char *name) {
    for (size_t i = 0; i < hunt->search->folder_count; i++) {
        if (try_path(hunt, hunt->search->folders[i], middle, name)) {
            return true;
        }
    }
    return false;
}

static bool try_debug_trees(const Hunt *hunt, const char *name) {
    return try_folders(hunt, "/", name) || try_folders(hunt, SYSTEM_DEBUG "/", name) ||
           try_path(hunt, SYSTEM_DEBUG, "/", name);
}

static bool try_build_id(const Hunt *hunt) {
    const char *id = hunt->build_id;
    return strlen(id) > 2 &&
           try_debug_trees(hunt, path_format(hunt->arena, ".build-id/%.2s/%s.debug", id, id + 2));
}

// libdwfl loads the debuginfod client only when asked, which spares every other run its libraries.
static bool try_debuginfod(const Hunt *hunt) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    size_t id_size = MIN(strlen(hunt->build_id) / 2, BUILD_ID_LIMIT);
    if (hunt->search->is_quick || servers == NULL || servers[0] == '\0' || id_size == 0) {
        return false;
    }
    unsigned char id[BUILD_ID_LIMIT];
    for (size_t i = 0; i < id_size; i++) {
        char digits[] = {hunt->build_id[2 * i], hunt->build_id[2 * i + 1], '\0'};
        id[i] = (unsigned char)strtoul(digits, NULL, 16);
    }
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    Dwfl *session = must(dwfl_begin(&callbacks));
    Dwfl_Module *module = must(dwfl_report_module(session, "", 0, 1));
    dwfl_module_report_build_id(module, id, id_size, 0);
    char *name = NULL;
    int descriptor = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &name);
    free(name);
    dwfl_end(session);
    return adopt(hunt->found, descriptor, "") && verify(hunt);
}

// The folder of `path`, with its final slash.
static const char *folder_of(Arena *arena, const char *path) {
    return path_format(arena, "%.*s", (int)(basename(path) - path), path);
}

static bool try_debug_link(Hunt hunt, const ElfFile *image, const char *original_path) {
    const char *link = image->elf ? dwelf_elf_gnu_debuglink(image->elf, &hunt.checksum) : NULL;
    char real_path[PATH_MAX];
    if (link == NULL || realpath(image->path, real_path) == NULL) {
        return false;
    }
    hunt.needs_checksum = hunt.build_id[0] == '\0';
    const char *beside = folder_of(hunt.arena, real_path);
    const char *original = folder_of(hunt.arena, original_path);
    return try_path(&hunt, beside, "", link) || try_path(&hunt, beside, ".debug/", link) ||
           try_folders(&hunt, "/", link) || try_path(&hunt, SYSTEM_DEBUG, beside, link) ||
           try_debug_trees(&hunt, path_format(hunt.arena, "%s%s", original, link));
}

static Elf_Scn *find_section(const ElfFile *file, const char *name, GElf_Shdr *header) {
    size_t names;
    if (file->elf == NULL || elf_getshdrstrndx(file->elf, &names) != 0) {
        return NULL;
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section)) != NULL;) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(file->elf, names, header->sh_name) : NULL;
        if (found != NULL && strcmp(found, name) == 0) {
            return header->sh_type != SHT_NOBITS ? section : NULL;
        }
    }
    return NULL;
}

// MiniDebugInfo is a small ELF file, compressed with xz, which does not state its size up front.
static void open_mini_debug(Binary *binary) {
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(find_section(&binary->image, ".gnu_debugdata", &header), NULL);
    lzma_ret result = LZMA_BUF_ERROR;
    size_t size = 0;
    for (size_t room = MIB; data != NULL && result == LZMA_BUF_ERROR && room <= MINI_DEBUG_LIMIT;
         room *= 4) {
        binary->mini_debug_bytes = must(realloc(binary->mini_debug_bytes, room));
        result = lzma_stream_buffer_decode(&(uint64_t){MINI_DEBUG_LIMIT}, 0, NULL, data->d_buf,
                                           &(size_t){0}, data->d_size,
                                           (uint8_t *)binary->mini_debug_bytes, &size, room);
    }
    if (result == LZMA_OK) {
        binary->mini_debug = elf_memory(binary->mini_debug_bytes, size);
    } else if (data != NULL) {
        binary->dwarf_problem = "its MiniDebugInfo is damaged";
    }
}

static bool has_dwarf(const ElfFile *file) {
    GElf_Shdr header;
    return find_section(file, ".debug_info", &header) ||
           find_section(file, ".zdebug_info", &header);
}

// libdw inflates every section as it opens a file: for libc, ten times the rest of the work.
static bool is_slow_to_read(const ElfFile *debug) {
    GElf_Shdr header;
    return find_section(debug, ".debug_info", &header) && (header.sh_flags & SHF_COMPRESSED) != 0 &&
           strncmp(debug->path, SYSTEM_DEBUG "/", strlen(SYSTEM_DEBUG "/")) == 0;
}

// In nanoseconds since 1970, or 0 if the file is not there.
static uint64_t time_written(const char *path) {
    struct stat status;
    return stat(path, &status) == 0
               ? (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec
               : 0;
}

// With no build id to compare, a file written since the run must be taken for another build.
static bool is_newer_than_run(const Binary *binary, uint64_t seen_at) {
    return binary->build_id[0] == '\0' && seen_at != 0 && binary->written_at > seen_at;
}

bool binary_serves(const Binary *binary, const char *path, const char *build_id, uint64_t seen_at) {
    return strcmp(binary->path, path) == 0 && strcmp(binary->build_id, build_id) == 0 &&
           (build_id[0] != '\0' ||
            (time_written(path) == binary->written_at &&
             is_newer_than_run(binary, seen_at) == is_newer_than_run(binary, binary->seen_at)));
}

static void find_image(Binary *binary, Hunt hunt) {
    hunt.found = &binary->image;
    if (try_folders(&hunt, "/", binary->path) || try_folders(&hunt, "/", basename(binary->path))) {
        return;
    }
    if (elf_file_open(hunt.found, binary->path) &&
        (!verify(&hunt) || is_newer_than_run(binary, binary->seen_at))) {
        elf_file_close(hunt.found);
        binary->has_changed = true;
    }
}

static bool find_debug(Binary *binary, Hunt hunt) {
    hunt.found = &binary->debug;
    const char *usual_name = path_format(hunt.arena, "%s.debug", basename(binary->path));
    return try_build_id(&hunt) || try_debug_link(hunt, &binary->image, binary->path) ||
           (hunt.build_id[0] != '\0' && try_folders(&hunt, "/", usual_name)) ||
           try_debuginfod(&hunt);
}

// libdw passes over a section that it cannot inflate, and says only that there is no DWARF.
static const char *why_unreadable(const ElfFile *file, Arena *arena) {
    GElf_Shdr header;
    GElf_Chdr compression;
    const char *error = dwarf_errmsg(-1);
    Elf_Scn *section = find_section(file, ".debug_info", &header);
    if (section != NULL && gelf_getchdr(section, &compression) != NULL &&
        compression.ch_type == ELFCOMPRESS_ZSTD) {
        return "the installed libdw cannot read sections compressed with zstd; objcopy "
               "--decompress-debug-sections mends that";
    }
    return path_format(arena, "the installed libdw cannot read its debug data (%s)", error);
}

static bool has_units(Dwarf *dwarf) {
    Dwarf_CU *first;
    return dwarf != NULL && dwarf_get_units(dwarf, NULL, &first, NULL, NULL, NULL, NULL) == 0;
}

// libdw would find the shared file too, but would not check its build id.
static void open_dwarf(Binary *binary, const ElfFile *file, Hunt hunt) {
    binary->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (has_dwarf(file) && !has_units(binary->dwarf)) {
        binary->dwarf_problem = why_unreadable(file, hunt.arena);
    }
    const char *name = "";
    const void *id;
    ssize_t id_size = binary->dwarf ? dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &name, &id) : 0;
    if (id_size == 0) {
        return;
    }
    if (id_size > 0) {
        hunt.found = &binary->shared_debug;
        hunt.build_id = hexadecimal(hunt.arena, id, id_size);
        char real_path[PATH_MAX];
        bool is_relative = name[0] != '/' && realpath(file->path, real_path) != NULL;
        if (try_build_id(&hunt) || try_folders(&hunt, "/", name) ||
            try_path(&hunt, is_relative ? folder_of(hunt.arena, real_path) : "", "", name) ||
            try_debuginfod(&hunt)) {
            binary->shared_dwarf = dwarf_begin_elf(hunt.found->elf, DWARF_C_READ, NULL);
        }
    }
    if (binary->shared_dwarf != NULL) {
        dwarf_setalt(binary->dwarf, binary->shared_dwarf);
    } else {
        dwarf_end(binary->dwarf);
        binary->dwarf = NULL;
        binary->dwarf_problem = path_format(
            hunt.arena, "its debug data needs %s, which is missing or of another build", name);
    }
}

void binary_open(Binary *binary, const Search *search, Arena *arena) {
    Hunt hunt = {.search = search, .arena = arena, .build_id = binary->build_id};
    binary->written_at = time_written(binary->path);
    find_image(binary, hunt);
    char real_path[PATH_MAX];
    if (binary->image.elf != NULL) {
        bool is_original = strcmp(binary->image.path, binary->path) == 0 &&
                           realpath(binary->path, real_path) != NULL;
        binary->real_path = is_original ? path_format(arena, "%s", real_path) : binary->path;
    }
    if (has_dwarf(&binary->image)) {
        open_dwarf(binary, &binary->image, hunt);
    } else if (find_debug(binary, hunt) && !(search->is_quick && is_slow_to_read(&binary->debug))) {
        open_dwarf(binary, &binary->debug, hunt);
    } else if (binary->debug.elf == NULL) {
        open_mini_debug(binary);
    }
}

void binary_close(Binary *binary) {
    dwarf_end(binary->dwarf);
    dwarf_end(binary->shared_dwarf);
    elf_end(binary->mini_debug);
    free(binary->mini_debug_bytes);
    elf_file_close(&binary->shared_debug);
    elf_file_close(&binary->debug);
    elf_file_close(&binary->image);
}
