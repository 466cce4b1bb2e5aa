#include "process/bindings.h"

#include <string.h>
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
        part->pages = pages_around(module_segment_range(&module, segment));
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

// A word in which the loader has put the address of a symbol.
typedef struct {
    void **place;
    const char *name;
    ElfW(Sym) * symbol; // undefined, unless the module has a definition of its own
} Reference;

typedef void ReferenceVisit(Reference reference, const void *context);

static void each_reference_in(const struct link_map *user, ElfW(Sxword) table_tag,
                              ElfW(Sxword) size_tag, ReferenceVisit *visit, const void *context) {
    const ElfW(Rela) *table = NULL;
    size_t size = 0;
    for (const ElfW(Dyn) *entry = user->l_ld; entry != NULL && entry->d_tag != DT_NULL; entry++) {
        table = entry->d_tag == table_tag ? exports_table(user, entry) : table;
        size = entry->d_tag == size_tag ? entry->d_un.d_val : size;
    }
    Exports own = exports_of(user);
    for (size_t i = 0; table != NULL && i < size / sizeof *table; i++) {
        ElfW(Sym) *symbol = &own.symbols[ELF64_R_SYM(table[i].r_info)];
        uintptr_t place = user->l_addr + table[i].r_offset;
        if (symbol != own.symbols && place % sizeof(void *) == 0) {
            visit((Reference){(void **)place, own.names + symbol->st_name, symbol}, context);
        }
    }
}

static void each_reference(const struct link_map *user, ReferenceVisit *visit,
                           const void *context) {
    each_reference_in(user, DT_RELA, DT_RELASZ, visit, context);
    each_reference_in(user, DT_JMPREL, DT_PLTRELSZ, visit, context);
}

typedef struct {
    Module user;
    Module definer;
} Rebinding;

static void rebind(Reference reference, const void *context) {
    const Rebinding *both = context;
    if (module_segment_at(&both->definer, (uintptr_t)*reference.place) == NULL) {
        return;
    }
    void *now = exports_address(both->definer.map, reference.name);
    const ElfW(Phdr) *segment = module_segment_at(&both->user, (uintptr_t)reference.place);
    if (now != NULL && module_segment_at(&both->definer, (uintptr_t)now) == NULL &&
        segment != NULL && (segment->p_flags & PF_W) != 0) {
        store_address(&both->user, reference.place, now);
    }
}

void bindings_rebind(const struct link_map *definer) {
    Rebinding both;
    if (!module_from_map(definer, &both.definer)) {
        return;
    }
    for (const struct link_map *map = modules_first(); map != NULL; map = map->l_next) {
        if (module_from_map(map, &both.user)) {
            each_reference(map, rebind, &both);
        }
    }
}

typedef struct {
    Module user;
    Relocation relocation;
    const char *name;
    void *substitute;
} Diversion;

// The loader would overwrite an address that was stored before it relocates. But it does not search
// for a hidden symbol: it takes that symbol's value, at once or on the first call.
static void divert(Reference reference, const void *context) {
    const Diversion *diversion = context;
    ElfW(Sym) *symbol = reference.symbol;
    if (symbol->st_shndx != SHN_UNDEF || strcmp(reference.name, diversion->name) != 0) {
        return;
    }
    const Module *user = &diversion->user;
    Exports exports = exports_of(user->map);
    ReadOnly part;
    if (diversion->relocation == RELOCATION_DONE) {
        store_address(user, reference.place, diversion->substitute);
    } else if (unprotect_symbols(user->map, &exports, &part)) {
        STORE_RELAXED(symbol->st_value, (uintptr_t)diversion->substitute - user->bias);
        STORE_RELAXED(symbol->st_info, ELF64_ST_INFO(STB_LOCAL, STT_FUNC));
        STORE_RELEASE(symbol->st_other, STV_HIDDEN);
        protect(part, 0);
    }
}

void bindings_divert(const struct link_map *user, Relocation relocation, const char *name,
                     void *substitute) {
    Diversion diversion = {.relocation = relocation, .name = name, .substitute = substitute};
    if (module_from_map(user, &diversion.user)) {
        each_reference(user, divert, &diversion);
    }
}

static void bind_to(Reference reference, const void *definer) {
    Exports exports = exports_of(definer);
    void *address =
        reference.symbol->st_shndx == SHN_UNDEF ? exports_address(definer, reference.name) : NULL;
    for (const ElfW(Sym) *symbol = NULL;
         address != NULL && (symbol = exports_find(&exports, reference.name, symbol)) != NULL;) {
        int type = exports.bias + symbol->st_value == (uintptr_t)address
                       ? ELF64_ST_TYPE(symbol->st_info)
                       : STT_NOTYPE;
        if (type == STT_FUNC) {
            *reference.place = address;
        } else if (type == STT_GNU_IFUNC) {
            // With no features claimed, an aarch64 resolver picks the plainest version.
            *reference.place = ((void *(*)(uint64_t, void *))address)(0, NULL);
        }
    }
}

void bindings_tie_puddle_to(const struct link_map *libc) {
    each_reference(module_of_puddle(), bind_to, libc);
}
