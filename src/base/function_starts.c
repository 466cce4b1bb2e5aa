#include "base/function_starts.h"

#include <elf.h>
#include <string.h>

// Every linker writes version 1, with 4-byte fields, and entries that count from the header.
typedef struct {
    uint8_t form[4];
    int32_t eh_frame;
    uint32_t count;
} TableHeader;

static const uint8_t USUAL_FORM[] = {1, 0x1B, 0x03, 0x3B};

typedef struct {
    int32_t start;
    int32_t description;
} TableEntry;

static bool read_at(const char *file, size_t size, uint64_t offset, void *into, size_t wanted) {
    if (file == NULL || offset > size || wanted > size - offset) {
        return false;
    }
    memcpy(into, file + offset, wanted);
    return true;
}

FunctionStarts function_starts_open(const void *file, size_t size) {
    Elf64_Ehdr elf;
    if (!read_at(file, size, 0, &elf, sizeof elf) || elf.e_ident[EI_CLASS] != ELFCLASS64) {
        return (FunctionStarts){0};
    }
    Elf64_Phdr segment;
    TableHeader table;
    for (size_t i = 0; i < elf.e_phnum && read_at(file, size, elf.e_phoff + i * sizeof segment,
                                                  &segment, sizeof segment);
         i++) {
        if (segment.p_type == PT_GNU_EH_FRAME && segment.p_filesz != 0 &&
            read_at(file, size, segment.p_offset, &table, sizeof table) &&
            memcmp(table.form, USUAL_FORM, sizeof USUAL_FORM) == 0 &&
            table.count <= (size - segment.p_offset - sizeof table) / sizeof(TableEntry)) {
            return (FunctionStarts){(const char *)file + segment.p_offset + sizeof table,
                                    table.count, segment.p_vaddr};
        }
    }
    return (FunctionStarts){0};
}

uint64_t function_starts_find(FunctionStarts starts, uint64_t address) {
    uint64_t found = 0;
    for (size_t low = 0, past = starts.count; low < past;) {
        size_t middle = low + (past - low) / 2;
        TableEntry entry;
        memcpy(&entry, starts.entries + middle * sizeof entry, sizeof entry);
        uint64_t start = starts.base + (uint64_t)(int64_t)entry.start;
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            past = middle;
        }
    }
    return found;
}
