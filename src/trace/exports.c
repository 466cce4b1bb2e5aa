#include "trace/exports.h"

#include <string.h>

#define VERSION_HIDDEN 0x8000

// The loader relocates the entries in place, unless the section is read-only as the vDSO's is.
void *exports_table(const struct link_map *map, const ElfW(Dyn) * entry) {
    uintptr_t address = entry->d_un.d_ptr;
    return (void *)(address < map->l_addr ? address + map->l_addr : address);
}

Exports exports_of(const struct link_map *map) {
    Exports exports = {.bias = map->l_addr};
    for (const ElfW(Dyn) *entry = map->l_ld; entry != NULL && entry->d_tag != DT_NULL; entry++) {
        void *table = exports_table(map, entry);
        switch (entry->d_tag) {
        case DT_SYMTAB:
            exports.symbols = table;
            break;
        case DT_STRTAB:
            exports.names = table;
            break;
        case DT_VERSYM:
            exports.versions = table;
            break;
        case DT_GNU_HASH:
            exports.gnu_hash = table;
            break;
        case DT_HASH:
            exports.old_hash = table;
            break;
        default:
            break;
        }
    }
    return exports;
}

typedef struct {
    uint32_t bucket_count;
    const uint32_t *buckets;
    const uint32_t *chains; // by symbol index: the name's hash, with bit 0 set on a bucket's last
} GnuHash;

static GnuHash open_gnu_hash(const uint32_t *words) {
    const uint32_t *buckets = words + 4 + words[2] * (sizeof(ElfW(Addr)) / sizeof *words);
    return (GnuHash){words[0], buckets, buckets + words[0] - words[1]};
}

// Names are compared by hand, since strcmp may be a sanitizer's that is not ready: see
// process/sanitized.h.
static bool defines(const Exports *exports, const ElfW(Sym) * symbol, const char *name) {
    const char *own = exports->names + symbol->st_name;
    while (*own == *name && *own != '\0') {
        own++, name++;
    }
    return symbol->st_shndx != SHN_UNDEF && *own == *name;
}

ElfW(Sym) * exports_find(const Exports *exports, const char *name, const ElfW(Sym) * previous) {
    if (exports->symbols == NULL || exports->names == NULL) {
        return NULL;
    }
    size_t first = previous != NULL ? (size_t)(previous - exports->symbols) + 1 : 0;
    if (exports->gnu_hash == NULL) {
        size_t count = exports->old_hash != NULL ? exports->old_hash[1] : 0;
        for (size_t index = first; index < count; index++) {
            if (defines(exports, &exports->symbols[index], name)) {
                return &exports->symbols[index];
            }
        }
        return NULL;
    }
    uint32_t hash = 5381;
    for (const char *letter = name; *letter != '\0'; letter++) {
        hash = hash * 33 + (unsigned char)*letter;
    }
    GnuHash table = open_gnu_hash(exports->gnu_hash);
    size_t index = table.bucket_count != 0 ? table.buckets[hash % table.bucket_count] : 0;
    for (; index != 0; index = (table.chains[index] & 1) != 0 ? 0 : index + 1) {
        if (index >= first && (table.chains[index] | 1) == (hash | 1) &&
            defines(exports, &exports->symbols[index], name)) {
            return &exports->symbols[index];
        }
    }
    return NULL;
}

void *exports_address(const struct link_map *map, const char *name) {
    Exports exports = exports_of(map);
    for (const ElfW(Sym) *symbol = NULL; (symbol = exports_find(&exports, name, symbol)) != NULL;) {
        if (exports.versions == NULL || exports.symbols == NULL ||
            (exports.versions[symbol - exports.symbols] & VERSION_HIDDEN) == 0) {
            return (void *)(exports.bias + symbol->st_value);
        }
    }
    return NULL;
}

void *exports_next(const char *name) {
    bool is_behind = false;
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        // The vDSO defines some of libc's names, but takes no part in symbol search. And a program
        // may list libc ahead of Puddle among its libraries.
        bool is_searched = is_behind ? strchr(map->l_name, '/') != NULL : module_is_libc(map);
        void *address = is_searched ? exports_address(map, name) : NULL;
        if (address != NULL) {
            return address;
        }
        is_behind = is_behind || module_is_puddle(map);
    }
    return NULL;
}

const struct link_map *exports_overrider(const char *name) {
    for (const struct link_map *map = modules_first(); map != NULL && !module_is_puddle(map);
         map = map->l_next) {
        if (exports_address(map, name) != NULL) {
            return map;
        }
    }
    return NULL;
}
