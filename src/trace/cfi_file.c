#include "trace/cfi_file.h"

#include <string.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "base/sort.h"
#include "os/emulator.h"
#include "os/files.h"
#include "os/system_call.h"

// One section, with an index that holds wherever the module is loaded.
typedef struct {
    uintptr_t start; // of .eh_frame: its address in the file; of .debug_frame: a copy's in memory
    size_t size;
    bool is_debug_frame;
    Ranked *index; // each function's address in the file, and its entry's offset in the section
    size_t count;
} Table;

// What was found in one file. It is kept for good, since readers take no lock, and serves again if
// the module is loaded again.
typedef struct FileTables {
    const struct FileTables *next;
    uint64_t fingerprint;
    Table eh_frame;
    Table debug_frame;
} FileTables;

static const FileTables *all_tables;

static uint64_t fingerprint_of(const Module *module) {
    BuildId id = module_build_id(module);
    const char *name = id.text[0] != '\0' ? id.text : module->map->l_name;
    return hash_bytes(hash_bytes(0, name, strlen(name)), module->segments,
                      module->segment_count * sizeof *module->segments);
}

static bool read_at(int file, void *bytes, size_t size, size_t offset) {
    return SYSTEM_CALL(SYS_pread64, file, bytes, size, offset) == (long)size;
}

static bool has_at(int file, const void *expected, size_t size, size_t offset) {
    char part[64];
    for (size_t at = 0; at < size; at += sizeof part) {
        size_t length = MIN(sizeof part, size - at);
        if (!read_at(file, part, length, offset + at) ||
            memcmp(part, (const char *)expected + at, length) != 0) {
            return false;
        }
    }
    return true;
}

// The path may name another file by now. The notes hold the build id.
static bool is_file_of(const Module *module, int file, const ElfW(Ehdr) * header) {
    bool is_same = has_at(file, module->segments, module->segment_count * sizeof *module->segments,
                          header->e_phoff);
    for (size_t i = 0; is_same && i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        uintptr_t notes = module_segment_range(module, segment).start;
        if (segment->p_type == PT_NOTE && module_segment_at(module, notes) != NULL) {
            is_same = has_at(file, (const void *)notes, segment->p_filesz, segment->p_offset);
        }
    }
    return is_same;
}

static CfiSection section_of(const Table *table, uintptr_t bias) {
    uintptr_t start = table->start + (table->is_debug_frame ? 0 : bias);
    return (CfiSection){{start, start + table->size}, table->is_debug_frame, bias};
}

typedef struct {
    Table *table;
    CfiSection section;
    size_t limit;
} Indexing;

static void add_to_index(Range code, uintptr_t entry, void *context) {
    Indexing *indexing = context;
    Table *table = indexing->table;
    if (table->count < indexing->limit) {
        table->index[table->count] =
            (Ranked){code.start - indexing->section.bias, entry - indexing->section.bounds.start};
    }
    table->count++;
}

static void *map_bytes(size_t size) {
    return size != 0 ? pages_map(round_up(size, page_size())) : NULL;
}

static void build_index(Table *table, uintptr_t bias) {
    Indexing indexing = {table, section_of(table, bias), 0};
    cfi_each_function(&indexing.section, indexing.section.bounds.start, add_to_index, &indexing);
    table->index = map_bytes(table->count * sizeof *table->index);
    indexing.limit = table->index != NULL ? table->count : 0;
    table->count = 0;
    cfi_each_function(&indexing.section, indexing.section.bounds.start, add_to_index, &indexing);
    table->count = MIN(table->count, indexing.limit);
    sort_ascending(table->index, table->count);
}

static void take_eh_frame(Table *table, const Module *module, const ElfW(Shdr) * section) {
    uintptr_t start = module->bias + section->sh_addr;
    const ElfW(Phdr) *segment = module_segment_at(module, start);
    if (segment != NULL && section->sh_size <= module_segment_range(module, segment).end - start) {
        *table = (Table){.start = section->sh_addr, .size = section->sh_size};
        build_index(table, module->bias);
    }
}

static void take_debug_frame(Table *table, int file, const ElfW(Shdr) * section) {
    void *copy = (section->sh_flags & SHF_COMPRESSED) == 0 ? map_bytes(section->sh_size) : NULL;
    if (copy != NULL && read_at(file, copy, section->sh_size, section->sh_offset)) {
        *table = (Table){(uintptr_t)copy, section->sh_size, .is_debug_frame = true};
        build_index(table, 0);
    } else if (copy != NULL) {
        pages_unmap(copy, round_up(section->sh_size, page_size()));
    }
}

static void read_tables(FileTables *tables, const Module *module, int file) {
    ElfW(Ehdr) header = {0};
    ElfW(Shdr) section = {0};
    if (!read_at(file, &header, sizeof header, 0) || !is_file_of(module, file, &header) ||
        !read_at(file, &section, sizeof section,
                 header.e_shoff + header.e_shstrndx * sizeof section)) {
        return;
    }
    size_t names = section.sh_offset;
    bool has_index = module_segment(module, PT_GNU_EH_FRAME) != NULL;
    for (size_t i = 0; i < header.e_shnum &&
                       read_at(file, &section, sizeof section, header.e_shoff + i * sizeof section);
         i++) {
        size_t name = names + section.sh_name;
        if (!has_index && has_at(file, ".eh_frame", sizeof ".eh_frame", name)) {
            take_eh_frame(&tables->eh_frame, module, &section);
        } else if (has_at(file, ".debug_frame", sizeof ".debug_frame", name)) {
            take_debug_frame(&tables->debug_frame, file, &section);
        }
    }
}

// Two threads may both read a file. Either's tables will do.
SLOW_PATH static const FileTables *load_tables(const Module *module, uint64_t fingerprint) {
    FileTables *tables = map_bytes(sizeof *tables);
    if (tables == NULL) {
        return NULL;
    }
    int file = file_open(module_is_program(module->map) ? kernel_traits()->program_link
                                                        : module->map->l_name,
                         O_RDONLY | O_NONBLOCK);
    read_tables(tables, module, file);
    file_close(file);
    tables->fingerprint = fingerprint;
    tables->next = LOAD_RELAXED(all_tables);
    while (!__atomic_compare_exchange_n(&all_tables, &tables->next, tables, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
    return tables;
}

SLOW_PATH static const FileTables *find_tables(const Module *module) {
    uint64_t fingerprint = fingerprint_of(module);
    const FileTables *tables = LOAD_ACQUIRE(all_tables);
    while (tables != NULL && tables->fingerprint != fingerprint) {
        tables = tables->next;
    }
    return tables != NULL ? tables : load_tables(module, fingerprint);
}

static bool search_table(const Table *table, uintptr_t bias, uintptr_t pc, Cfi *cfi) {
    const Ranked *function = last_up_to(table->index, table->count, pc - bias);
    CfiSection section = section_of(table, bias);
    return function != NULL &&
           cfi_read_entry(&section, section.bounds.start + function->value, pc, cfi);
}

bool cfi_file_search(const Module *module, uintptr_t pc, Cfi *cfi) {
    const FileTables *tables = find_tables(module);
    return tables != NULL && (search_table(&tables->eh_frame, module->bias, pc, cfi) ||
                              search_table(&tables->debug_frame, module->bias, pc, cfi));
}
