#include "process/bindings.h"

#include <sys/mman.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "trace/exports.h"
#include "trace/module.h"

// Read-only pages of a module. An empty range stands for memory that is writable anyway.
typedef struct {
    Range pages;
    int protection;
} ReadOnly;

static bool protect(ReadOnly part, int extra) {
    return part.pages.start == part.pages.end ||
           pages_protect((void *)part.pages.start, part.pages.end - part.pages.start,
                         part.protection | extra);
}

static bool unprotect_symbols(const struct link_map *map, const Exports *exports, ReadOnly *part) {
    Module module;
    const ElfW(Phdr) *segment = module_from_map(map, &module)
                                    ? module_segment_at(&module, (uintptr_t)exports->symbols)
                                    : NULL;
    *part = (ReadOnly){0};
    if (segment != NULL && (segment->p_flags & PF_W) == 0) {
        Range range = module_segment_range(&module, segment);
        part->pages =
            (Range){round_down(range.start, page_size()), round_up(range.end, page_size())};
        part->protection = PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    }
    return segment != NULL && protect(*part, PROT_WRITE);
}

typedef void SymbolEdit(ElfW(Sym) * symbol, uintptr_t bias, const Redirection *row);

static void edit_symbols(const struct link_map *map, Redirections redirections, SymbolEdit *edit) {
    Exports exports = exports_of(map);
    ReadOnly part;
    if (!unprotect_symbols(map, &exports, &part)) {
        return;
    }
    for (const Redirection *row = redirections.rows; row < redirections.rows + redirections.count;
         row++) {
        for (ElfW(Sym) *symbol = NULL;
             (symbol = exports_find(&exports, row->name, symbol)) != NULL;) {
            edit(symbol, exports.bias, row);
        }
    }
    protect(part, 0);
}

static void redirect(ElfW(Sym) * symbol, uintptr_t bias, const Redirection *row) {
    void *present = (void *)(bias + symbol->st_value);
    void *substitute =
        row->substitute != NULL ? row->substitute : exports_address(module_of_puddle(), row->name);
    if (substitute == present || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) {
        return;
    }
    if (row->original != NULL) {
        STORE_RELEASE(*row->original, present);
    }
    STORE_RELEASE(symbol->st_value, (uintptr_t)substitute - bias);
}

void bindings_redirect(const struct link_map *definer, Redirections redirections) {
    edit_symbols(definer, redirections, redirect);
}

// The address is left as it is, for a thread that is in the middle of binding to it.
static void make_local(ElfW(Sym) * symbol, uintptr_t, const Redirection *) {
    STORE_RELAXED(symbol->st_info, ELF64_ST_INFO(STB_LOCAL, STT_FUNC));
}

void bindings_withdraw(Redirections names) {
    edit_symbols(module_of_puddle(), names, make_local);
}

// The loader protects the whole pages of PT_GNU_RELRO once it has relocated a module.
static void store_address(const Module *user, void **place, void *address) {
    const ElfW(Phdr) *relro = module_segment(user, PT_GNU_RELRO);
    Range range = relro != NULL ? module_segment_range(user, relro) : (Range){0};
    uintptr_t page = round_down((uintptr_t)place, page_size());
    bool is_protected =
        round_down(range.start, page_size()) <= page && page < round_down(range.end, page_size());
    ReadOnly part = {{page, is_protected ? page + page_size() : page}, PROT_READ};
    if (protect(part, PROT_WRITE)) {
        STORE_RELAXED(*place, address);
        protect(part, 0);
    }
}

static void rebind_table(const Module *user, const ElfW(Rela) * table, size_t size,
                         const Module *definer) {
    Exports imports = exports_of(user->map);
    for (size_t i = 0; table != NULL && i < size / sizeof *table; i++) {
        size_t symbol = ELF64_R_SYM(table[i].r_info);
        void **place = (void **)(user->bias + table[i].r_offset);
        if (symbol == 0 || (uintptr_t)place % sizeof *place != 0 ||
            module_segment_at(definer, (uintptr_t)*place) == NULL) {
            continue;
        }
        void *now = exports_address(definer->map, imports.names + imports.symbols[symbol].st_name);
        const ElfW(Phdr) *segment = module_segment_at(user, (uintptr_t)place);
        if (now != NULL && module_segment_at(definer, (uintptr_t)now) == NULL && segment != NULL &&
            (segment->p_flags & PF_W) != 0) {
            store_address(user, place, now);
        }
    }
}

static void rebind_module(const Module *user, const Module *definer) {
    const ElfW(Rela) *data = NULL;
    const ElfW(Rela) *calls = NULL;
    size_t data_size = 0;
    size_t calls_size = 0;
    for (const ElfW(Dyn) *entry = user->map->l_ld; entry->d_tag != DT_NULL; entry++) {
        data = entry->d_tag == DT_RELA ? exports_table(user->map, entry) : data;
        calls = entry->d_tag == DT_JMPREL ? exports_table(user->map, entry) : calls;
        data_size = entry->d_tag == DT_RELASZ ? entry->d_un.d_val : data_size;
        calls_size = entry->d_tag == DT_PLTRELSZ ? entry->d_un.d_val : calls_size;
    }
    rebind_table(user, data, data_size, definer);
    rebind_table(user, calls, calls_size, definer);
}

void bindings_rebind(const struct link_map *definer) {
    Module defining;
    Module user;
    if (!module_from_map(definer, &defining)) {
        return;
    }
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        if (map->l_ld != NULL && module_from_map(map, &user)) {
            rebind_module(&user, &defining);
        }
    }
}
