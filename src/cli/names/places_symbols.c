#include "cli/names/places.h"

#include <gelf.h>
#include <string.h>

// Of several names for one thing, callers know the exported one with the fewest underscores:
// strdup rather than __strdup or __GI___strdup.
static bool is_better(const Place *place, const GElf_Sym *symbol, const char *name) {
    if (place->symbol == NULL) {
        return true;
    }
    if (symbol->st_size != place->symbol_size) {
        return symbol->st_size < place->symbol_size;
    }
    if ((GELF_ST_BIND(symbol->st_info) == STB_LOCAL) != place->symbol_is_local) {
        return place->symbol_is_local;
    }
    size_t underscores = strspn(name, "_");
    if (underscores != strspn(place->symbol, "_")) {
        return underscores < strspn(place->symbol, "_");
    }
    size_t length = strcspn(name, "@");
    size_t other_length = strcspn(place->symbol, "@");
    // The alphabet settles it as in Valgrind, so that generated rules match there.
    return length != other_length ? length < other_length : strcmp(name, place->symbol) < 0;
}

static void offer_symbol(Places all, const GElf_Sym *symbol, Elf *elf, size_t strings) {
    int type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
        (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT)) {
        return;
    }
    Places covered = places_within(all, symbol->st_value, symbol->st_value + symbol->st_size);
    const char *name =
        covered.first < covered.end ? elf_strptr(elf, strings, symbol->st_name) : NULL;
    if (name == NULL || name[0] == '\0') {
        return;
    }
    for (Place *place = covered.first; place < covered.end; place++) {
        if (place->is_data == (type == STT_OBJECT) && is_better(place, symbol, name)) {
            place->symbol = name;
            place->symbol_start = symbol->st_value;
            place->symbol_size = symbol->st_size;
            place->symbol_is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
        }
    }
}

void places_read_symbols(Places all, Elf *elf) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) == NULL ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)) {
            continue;
        }
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol) != NULL; i++) {
            offer_symbol(all, &symbol, elf, header.sh_link);
        }
    }
}
