#include "trace/cfi.h"

#include "base/numbers.h"
#include "trace/cfi_program.h"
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

static bool read_augmentation(const char *letters, Reader data, CfiProgram *program, Cfi *cfi) {
    for (; *letters != '\0'; letters++) {
        if (*letters == 'R') {
            program->pointer_encoding = (unsigned)reader_unsigned(&data, 1);
        } else if (*letters == 'P') {
            reader_pointer(&data, (unsigned)reader_unsigned(&data, 1));
        } else if (*letters == 'L') {
            reader_skip(&data, 1);
        } else if (*letters == 'S') {
            cfi->is_signal_frame = true;
        }
    }
    return !data.failed;
}

static bool read_common_entry(Reader entry, CfiProgram *program, Cfi *cfi, bool *is_augmented) {
    uint64_t id = reader_unsigned(&entry, 4);
    uint64_t version = reader_unsigned(&entry, 1);
    const char *letters = (const char *)entry.at;
    while (reader_unsigned(&entry, 1) != 0) {
    }
    program->code_factor = reader_leb128(&entry, false);
    program->data_factor = reader_leb128(&entry, true);
    uint64_t return_column =
        version == 1 ? reader_unsigned(&entry, 1) : reader_leb128(&entry, false);
    if (entry.failed || id != 0 || return_column != REGISTER_RETURN) {
        return false;
    }
    *is_augmented = letters[0] == 'z';
    bool is_understood =
        *is_augmented
            ? read_augmentation(letters + 1, reader_take(&entry, reader_leb128(&entry, false)),
                                program, cfi)
            : letters[0] == '\0';
    program->common = entry;
    return is_understood;
}

bool cfi_search(uintptr_t index, Range bounds, uintptr_t pc, Cfi *cfi) {
    cfi->is_signal_frame = false;
    Reader entry = open_entry(search_index(index, bounds, pc), bounds);
    uintptr_t here = entry.at;
    uintptr_t common = here - reader_unsigned(&entry, 4);
    CfiProgram program = {0};
    bool is_augmented;
    if (entry.failed ||
        !read_common_entry(open_entry(common, bounds), &program, cfi, &is_augmented)) {
        return false;
    }
    program.function = cfi->function = reader_pointer(&entry, program.pointer_encoding);
    size_t length = reader_pointer(&entry, program.pointer_encoding & ENCODING_FORMAT_MASK);
    if (is_augmented) {
        reader_skip(&entry, reader_leb128(&entry, false));
    }
    program.own = entry;
    return pc - program.function < length && cfi_program_run(&program, pc, &cfi->row);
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
        return false;
    }
    if (search_module(module, pc, cfi)) {
        return true;
    }
    *cfi = (Cfi){.row.saved[REGISTER_RETURN] = SAVED_UNDEFINED};
    return is_loaders_entry(&module, pc);
}
