#include "trace/cfi.h"

#include "base/numbers.h"
#include "trace/cfi_file.h"
#include "trace/cfi_program.h"
#include "trace/cfi_registered.h"
#include "trace/module.h"

// Every linker writes the index's table this way.
#define TABLE_ENCODING (ENCODING_FROM_INDEX | ENCODING_S32)
#define LOADER_ENTRY_SIZE 256 // bytes of code, with room to spare

typedef struct {
    int32_t function;
    int32_t description;
} IndexEntry;

static Reader reader_at(uintptr_t address, Range bounds) {
    return (Reader){address, bounds.end, address < bounds.start};
}

static IndexEntry entry_at(uintptr_t table, size_t position) {
    IndexEntry entry;
    memcpy(&entry, (const void *)(table + position * sizeof entry), sizeof entry);
    return entry;
}

// The FDE of the last function that starts at or before `pc`, or 0.
static uintptr_t search_index(uintptr_t index, Range bounds, uintptr_t pc) {
    Reader header = reader_at(index, bounds);
    uint64_t version = reader_unsigned(&header, 1);
    unsigned frame_encoding = (unsigned)reader_unsigned(&header, 1);
    unsigned count_encoding = (unsigned)reader_unsigned(&header, 1);
    uint64_t table_encoding = reader_unsigned(&header, 1);
    reader_pointer(&header, frame_encoding);
    size_t high = reader_pointer(&header, count_encoding);
    if (header.failed || version != 1 || table_encoding != TABLE_ENCODING ||
        high > (header.end - header.at) / sizeof(IndexEntry)) {
        return 0;
    }
    size_t low = 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (index + (uintptr_t)entry_at(header.at, middle).function <= pc) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low != 0 ? index + (uintptr_t)entry_at(header.at, low - 1).description : 0;
}

// A CIE or FDE, without its length.
static Reader open_entry(uintptr_t address, Range bounds) {
    Reader reader = reader_at(address, bounds);
    uint64_t length = reader_unsigned(&reader, 4);
    return reader_take(&reader, length);
}

// An FDE together with its CIE.
typedef struct {
    CfiProgram program;
    size_t code_size;
    bool is_augmented;
    bool is_signal_frame;
} Description;

static bool read_augmentation(const char *letters, Reader data, Description *description) {
    for (; *letters != '\0'; letters++) {
        if (*letters == 'R') {
            description->program.pointer_encoding = (unsigned)reader_unsigned(&data, 1);
        } else if (*letters == 'P') {
            reader_pointer(&data, (unsigned)reader_unsigned(&data, 1));
        } else if (*letters == 'L') {
            reader_skip(&data, 1);
        } else if (*letters == 'S') {
            description->is_signal_frame = true;
        }
    }
    return !data.failed;
}

// What a CIE has where an FDE has the way to its CIE.
static uint64_t common_id(const CfiSection *section) {
    return section->is_debug_frame ? UINT32_MAX : 0;
}

static bool read_common_entry(const CfiSection *section, uintptr_t address,
                              Description *description) {
    Reader entry = open_entry(address, section->bounds);
    uint64_t id = reader_unsigned(&entry, 4);
    uint64_t version = reader_unsigned(&entry, 1);
    const char *letters = (const char *)entry.at;
    while (reader_unsigned(&entry, 1) != 0) {
    }
    reader_skip(&entry, version >= 4 ? 2 : 0); // the sizes of an address and of a segment's number
    description->program.code_factor = reader_leb128(&entry, false);
    description->program.data_factor = reader_leb128(&entry, true);
    uint64_t return_column =
        version == 1 ? reader_unsigned(&entry, 1) : reader_leb128(&entry, false);
    if (entry.failed || id != common_id(section) || return_column != REGISTER_RETURN) {
        return false;
    }
    description->is_augmented = letters[0] == 'z';
    bool is_understood =
        description->is_augmented
            ? read_augmentation(letters + 1, reader_take(&entry, reader_leb128(&entry, false)),
                                description)
            : letters[0] == '\0';
    description->program.common = entry;
    return is_understood;
}

static bool describe(const CfiSection *section, uintptr_t address, Description *description) {
    *description = (Description){0};
    Reader entry = open_entry(address, section->bounds);
    uintptr_t here = entry.at;
    uint64_t link = reader_unsigned(&entry, 4);
    uintptr_t common = section->is_debug_frame ? section->bounds.start + link : here - link;
    if (entry.failed || link == common_id(section) ||
        !read_common_entry(section, common, description)) {
        return false;
    }
    CfiProgram *program = &description->program;
    uintptr_t function = reader_pointer(&entry, program->pointer_encoding);
    program->function = function + (section->is_debug_frame ? section->bias : 0);
    description->code_size =
        reader_pointer(&entry, program->pointer_encoding & ENCODING_FORMAT_MASK);
    if (description->is_augmented) {
        reader_skip(&entry, reader_leb128(&entry, false));
    }
    program->own = entry;
    return !entry.failed && function != 0; // which marks a function that the linker dropped
}

bool cfi_read_entry(const CfiSection *section, uintptr_t entry, uintptr_t pc, Cfi *cfi) {
    Description description;
    if (!describe(section, entry, &description)) {
        return false;
    }
    cfi->function = description.program.function;
    cfi->is_signal_frame = description.is_signal_frame;
    return pc - cfi->function < description.code_size &&
           cfi_program_run(&description.program, pc, &cfi->row);
}

void cfi_each_function(const CfiSection *section, uintptr_t first,
                       void (*visit)(Range code, uintptr_t entry, void *context), void *context) {
    Reader entry;
    for (uintptr_t at = first; !(entry = open_entry(at, section->bounds)).failed; at = entry.end) {
        Description description;
        if (describe(section, at, &description)) {
            uintptr_t start = description.program.function;
            visit((Range){start, start + description.code_size}, at, context);
        }
    }
}

bool cfi_search(uintptr_t index, Range bounds, uintptr_t pc, Cfi *cfi) {
    return cfi_read_entry(&(CfiSection){.bounds = bounds}, search_index(index, bounds, pc), pc,
                          cfi);
}

static bool search_module(Module module, uintptr_t pc, Cfi *cfi) {
    const ElfW(Phdr) *index = module_segment(&module, PT_GNU_EH_FRAME);
    if (index == NULL) {
        return false;
    }
    uintptr_t address = module.bias + index->p_vaddr;
    // .eh_frame usually shares its index's segment, but some linkers and tools move it.
    Reader pointer = {address + 4, address + index->p_memsz, false};
    uintptr_t frames = reader_pointer(&pointer, ((const uint8_t *)address)[1]);
    const ElfW(Phdr) *first = module_segment_at(&module, MIN(address, frames));
    const ElfW(Phdr) *last = module_segment_at(&module, MAX(address, frames));
    return first != NULL && last != NULL &&
           cfi_search(address,
                      (Range){module_segment_range(&module, first).start,
                              module_segment_range(&module, last).end},
                      pc, cfi);
}

// The loader's entry point calls the libraries' constructors, and has no unwind information.
static bool is_loaders_entry(const Module *module, uintptr_t pc) {
    return module->bias != 0 && module_is_loader(module->map) &&
           pc - module->bias - ((const ElfW(Ehdr) *)module->bias)->e_entry < LOADER_ENTRY_SIZE;
}

bool cfi_for_address(uintptr_t pc, Cfi *cfi) {
    Module module;
    if (!module_containing(pc, &module)) {
        return cfi_registered_search(pc, cfi);
    }
    if (search_module(module, pc, cfi)) {
        return true;
    }
    if (is_loaders_entry(&module, pc)) {
        *cfi = (Cfi){.row.saved[REGISTER_RETURN] = SAVED_UNDEFINED};
        return true;
    }
    // In Puddle and libc, only the trampolines through which signal handlers return lack tables.
    bool is_system = module_is_puddle(module.map) || module_is_libc(module.map);
    return cfi_registered_search(pc, cfi) || (!is_system && cfi_file_search(&module, pc, cfi));
}
