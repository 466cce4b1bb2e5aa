// Each unit that covers a place is walked once. Units are chosen by their own ranges, because clang
// writes no .debug_aranges, and dwarf_getscopes would walk the unit again for every address.
#include "cli/names/places.h"

#include <dwarf.h>

#include "cli/basics/messages.h"
#include "cli/names/demangle.h"

#define NESTING_LIMIT 1000

// Linkers move the ranges of discarded functions to 0 or 1, where they overlap real ones.
#define LAST_TOMBSTONE 1

typedef struct {
    Places all;
    Arena *arena;
    Dwarf_Files *files;
    const char *directory;
} Unit;

// Steps through those ranges of a DIE that hold places. It starts zeroed.
typedef struct {
    ptrdiff_t offset;
    Dwarf_Addr base;
    Places covered;
} RangeCursor;

static bool next_covered(RangeCursor *cursor, Dwarf_Die *die, Places all) {
    Dwarf_Addr start;
    Dwarf_Addr end;
    while ((cursor->offset = dwarf_ranges(die, cursor->offset, &cursor->base, &start, &end)) > 0) {
        cursor->covered = places_within(all, start, end);
        if (start > LAST_TOMBSTONE && cursor->covered.first < cursor->covered.end) {
            return true;
        }
    }
    return false;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *value) {
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

// A mangled name says more than the plain one. Any other linkage name is an assembler alias.
static const char *function_name(Dwarf_Die *die) {
    const char *linkage = text_attribute(die, DW_AT_linkage_name);
    if (linkage == NULL) {
        linkage = text_attribute(die, DW_AT_MIPS_linkage_name);
    }
    return linkage != NULL && is_mangled(linkage) ? linkage : text_attribute(die, DW_AT_name);
}

static const Scope *new_scope(const Unit *unit, Dwarf_Die *die, const Scope *outer) {
    Scope *scope = must(arena_take(unit->arena, 1, sizeof *scope));
    *scope = (Scope){
        .name = function_name(die), .source_name = text_attribute(die, DW_AT_name), .outer = outer};
    Dwarf_Word file;
    Dwarf_Word line;
    if (number_attribute(die, DW_AT_call_file, &file) &&
        number_attribute(die, DW_AT_call_line, &line)) {
        scope->call = (SourceLine){dwarf_filesrc(unit->files, file, NULL, NULL), unit->directory,
                                   (uint32_t)line};
    }
    return scope;
}

// Makes `die` the innermost scope of the places that it covers. NULL if there are none.
static const Scope *claim_places(const Unit *unit, Dwarf_Die *die, const Scope *outer) {
    const Scope *scope = NULL;
    for (RangeCursor range = {0}; next_covered(&range, die, unit->all);) {
        scope = scope != NULL ? scope : new_scope(unit, die, outer);
        for (Place *place = range.covered.first; place < range.covered.end; place++) {
            place->scope = scope;
        }
    }
    return scope;
}

static void walk_children(const Unit *unit, Dwarf_Die *parent, const Scope *scope, int depth) {
    Dwarf_Die die;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &die) != 0) {
        return;
    }
    do {
        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram: // even one that covers nothing may hold a lambda that does
            walk_children(unit, &die, claim_places(unit, &die, NULL), depth + 1);
            break;
        case DW_TAG_inlined_subroutine: {
            const Scope *inlined = scope != NULL ? claim_places(unit, &die, scope) : NULL;
            if (inlined != NULL) {
                walk_children(unit, &die, inlined, depth + 1);
            }
            break;
        }
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            walk_children(unit, &die, scope, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

// False if the unit covers no place.
static bool read_lines(Unit *unit, Dwarf_Die *root) {
    bool covers = false;
    for (RangeCursor range = {0}; next_covered(&range, root, unit->all); covers = true) {
        unit->directory = text_attribute(root, DW_AT_comp_dir);
        for (Place *place = range.covered.first; place < range.covered.end; place++) {
            Dwarf_Line *row = dwarf_getsrc_die(root, place->address);
            int line;
            if (row != NULL && dwarf_lineno(row, &line) == 0) {
                place->source =
                    (SourceLine){dwarf_linesrc(row, NULL, NULL), unit->directory, (uint32_t)line};
            }
        }
    }
    return covers;
}

bool places_read_dwarf(Places all, Dwarf *dwarf, Arena *arena) {
    bool is_whole = true;
    Dwarf_Die root;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &root, NULL) == 0;) {
        Unit unit = {.all = all, .arena = arena};
        if (root.addr == NULL || !read_lines(&unit, &root)) {
            continue;
        }
        dwarf_getsrcfiles(&root, &unit.files, NULL);
        // With -gsplit-dwarf the functions are in a .dwo file, which libdw finds and checks. From
        // version 0.191 it also reads them from a .dwp package.
        uint8_t type = 0;
        Dwarf_Die split;
        bool is_split = dwarf_cu_info(cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                        type == DW_UT_skeleton && split.addr != NULL;
        walk_children(&unit, is_split ? &split : &root, NULL, 0);
        is_whole &= is_split || type != DW_UT_skeleton;
    }
    return is_whole;
}
