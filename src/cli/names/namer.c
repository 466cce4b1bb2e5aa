#include "cli/names/namer.h"

#include <string.h>

#include "base/function_starts.h"
#include "base/numbers.h"
#include "base/sort.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/basics/row_index.h"
#include "cli/names/demangle.h"
#include "cli/names/places.h"

// An open module takes up to three descriptors. Those past the limit are opened anew when needed.
#define KEPT_OPEN_LIMIT 100

#define NOTED_MODULE_LIMIT 5

// Copies one module's names into a snapshot. Many frames share a string, which may be huge, so each
// is demangled and saved once, and found again by its address.
typedef struct {
    Snapshot *snapshot;
    Arena *scratch;
    RowIndex names;
    RowIndex linkage_names;
    RowIndex source_names;
    RowIndex files;
} Writer;

static TextId save_file(Writer *writer, SourceLine source) {
    if (source.file == NULL) {
        return 0;
    }
    TextId *saved = row_index_at(&writer->files, (uintptr_t)source.file);
    if (*saved == 0) {
        bool is_relative = source.file[0] != '/' && source.directory && source.directory[0] == '/';
        *saved = snapshot_save_text(
            writer->snapshot,
            is_relative ? path_format(writer->scratch, "%s/%s", source.directory, source.file)
                        : source.file);
    }
    return *saved;
}

static SnapshotSymbol save_name(Writer *writer, const char *symbol) {
    TextId *name = row_index_at(&writer->names, (uintptr_t)symbol);
    TextId *linkage_name = row_index_at(&writer->linkage_names, (uintptr_t)symbol);
    if (*name == 0) {
        char *unversioned = path_format(writer->scratch, "%.*s", (int)strcspn(symbol, "@"), symbol);
        const char *plain = demangle(writer->scratch, unversioned);
        *name = snapshot_save_text(writer->snapshot, plain);
        *linkage_name = strcmp(plain, unversioned) == 0
                            ? *name
                            : snapshot_save_text(writer->snapshot, unversioned);
    }
    return (SnapshotSymbol){.name = *name,
                            .linkage_name = *linkage_name == *name ? 0 : *linkage_name};
}

static TextId save_source_name(Writer *writer, const Scope *scope, TextId name) {
    if (scope == NULL || scope->source_name == NULL ||
        strcmp(scope->source_name, snapshot_text(writer->snapshot, name)) == 0) {
        return 0;
    }
    TextId *saved = row_index_at(&writer->source_names, (uintptr_t)scope->source_name);
    *saved = *saved != 0 ? *saved : snapshot_save_text(writer->snapshot, scope->source_name);
    return *saved;
}

static void add_symbol(Writer *writer, const char *name, const Scope *scope, SourceLine source) {
    SnapshotSymbol symbol = save_name(writer, name);
    symbol.source_name = save_source_name(writer, scope, symbol.name);
    symbol.file = save_file(writer, source);
    symbol.line = source.line;
    *(SnapshotSymbol *)must(snapshot_add_symbols(writer->snapshot, 1)) = symbol;
}

// The symbol table names the containing function best: it knows the exported alias, and the full
// name of a static C++ function.
static const char *containing_name(const Place *place) {
    if (place->symbol != NULL || place->is_data) {
        return place->symbol;
    }
    const Scope *scope = place->scope;
    while (scope != NULL && scope->outer != NULL) {
        scope = scope->outer;
    }
    return scope != NULL ? scope->name : NULL;
}

static void write_place(Writer *writer, const Place *place) {
    Snapshot *snapshot = writer->snapshot;
    SnapshotFrame *frame = &snapshot->frames.rows[place->frame];
    const char *name = containing_name(place);
    bool had_source = frame->symbol_count > 0 && snapshot->symbols.rows[frame->first_symbol].file;
    if (name == NULL || (had_source && place->source.file == NULL)) {
        return;
    }
    frame->first_symbol = (uint32_t)snapshot->symbols.count;
    SourceLine source = place->source;
    const Scope *scope = place->is_data ? NULL : place->scope;
    if (place->is_data) {
        source = (SourceLine){.line = (uint32_t)(place->address - place->symbol_start)};
    } else {
        for (; scope != NULL && scope->outer != NULL; scope = scope->outer) {
            add_symbol(writer, scope->name != NULL ? scope->name : "??", scope, source);
            source = scope->call;
        }
    }
    add_symbol(writer, name, scope, source);
    frame->symbol_count = (uint32_t)snapshot->symbols.count - frame->first_symbol;
}

// The library cannot demangle the exported names that it finds.
static void demangle_given_names(Snapshot *snapshot, Arena *scratch) {
    RowIndex plain_names = {.arena = scratch};
    for (size_t i = 0; i < snapshot->symbols.count; i++) {
        SnapshotSymbol *symbol = &snapshot->symbols.rows[i];
        const char *name = snapshot_text(snapshot, symbol->name);
        if (symbol->linkage_name == 0 && is_mangled(name)) {
            TextId *plain = row_index_at(&plain_names, symbol->name);
            *plain = *plain != 0 ? *plain : snapshot_save_text(snapshot, demangle(scratch, name));
            symbol->linkage_name = symbol->name;
            symbol->name = *plain;
        }
    }
}

// The open files of a module: those kept from before, or else `*spare`, freshly opened.
static Binary *find_binary(Namer *namer, const Snapshot *snapshot, uint32_t module, Binary *spare) {
    const char *path = snapshot_text(snapshot, snapshot->modules.rows[module].path);
    const char *build_id = snapshot_text(snapshot, snapshot->modules.rows[module].build_id);
    const SnapshotProcess *process = &snapshot->process;
    uint64_t seen_at = process->started_at != 0 ? process->started_at + process->duration : 0;
    for (size_t i = 0; i < namer->count; i++) {
        Binary *kept = &namer->binaries[i];
        if (binary_serves(kept, path, build_id, seen_at)) {
            return kept;
        }
    }
    Binary *binary = namer->count < KEPT_OPEN_LIMIT ? &namer->binaries[namer->count++] : spare;
    *binary = (Binary){.path = path_format(namer->arena, "%s", path),
                       .build_id = path_format(namer->arena, "%s", build_id),
                       .seen_at = seen_at};
    binary_open(binary, &namer->search, namer->arena);
    return binary;
}

// Names the places. If that fell short for want of a file that can be read, returns a sentence that
// says why.
static const char *name_module(const Binary *binary, Snapshot *snapshot, Places places,
                               Arena *scratch) {
    places_read_symbols(places, binary->image.elf);
    places_read_symbols(places, binary->debug.elf);
    places_read_symbols(places, binary->mini_debug);
    bool has_scopes = binary->dwarf == NULL || places_read_dwarf(places, binary->dwarf, scratch);
    RowIndex empty = {.arena = scratch};
    Writer writer = {snapshot, scratch, empty, empty, empty, empty};
    size_t size = 0;
    const char *bytes = elf_rawfile(binary->image.elf, &size);
    FunctionStarts starts = function_starts_open(bytes, size);
    bool is_all_named = true;
    for (const Place *place = places.first; place < places.end; place++) {
        write_place(&writer, place);
        SnapshotFrame *frame = &snapshot->frames.rows[place->frame];
        if (frame->symbol_count == 0 && !frame->is_data && starts.count != 0) {
            frame->function = function_starts_find(starts, frame->offset);
        }
        is_all_named &= frame->symbol_count != 0;
    }
    if (!is_all_named && binary->image.elf == NULL && binary->debug.elf == NULL &&
        binary->path[0] == '/') {
        return path_format(scratch, "%s %s, so it gave no names; --symbols says where a copy is.",
                           binary->path,
                           binary->has_changed ? "is not the build that ran" : "cannot be read");
    }
    if (binary->dwarf_problem != NULL) {
        return path_format(scratch, "%s gave no source lines: %s.", binary->path,
                           binary->dwarf_problem);
    }
    return has_scopes
               ? NULL
               : path_format(scratch,
                             "%s gave no inlined calls: they are in .dwo files that are missing, "
                             "or in a .dwp file, which libdw reads only from version 0.191.",
                             binary->path);
}

// The wanted frames, by module and then by address.
static Places sorted_places(const Snapshot *snapshot, const bool *wanted, Arena *scratch) {
    const SnapshotFrame *frames = snapshot->frames.rows;
    Ranked *order = must(arena_take(scratch, snapshot->frames.count, sizeof *order));
    size_t *starts = must(arena_take(scratch, snapshot->modules.count + 1, sizeof *starts));
    size_t count = 0;
    for (size_t i = 1; i < snapshot->frames.count; i++) {
        if (frames[i].module != 0 && (wanted == NULL || wanted[i])) {
            order[count++] = (Ranked){frames[i].offset, i};
            starts[frames[i].module + 1]++;
        }
    }
    sort_ascending(order, count);
    for (size_t module = 1; module < snapshot->modules.count; module++) {
        starts[module + 1] += starts[module];
    }
    Place *places = must(arena_take(scratch, count, sizeof *places));
    for (size_t i = 0; i < count; i++) {
        const SnapshotFrame *frame = &frames[order[i].value];
        places[starts[frame->module]++] = (Place){
            .address = frame->offset, .frame = (uint32_t)order[i].value, .is_data = frame->is_data};
    }
    return (Places){places, places + count};
}

void namer_name(Namer *namer, Snapshot *snapshot, const bool *wanted) {
    if (namer->binaries == NULL) {
        namer->binaries = must(arena_take(namer->arena, KEPT_OPEN_LIMIT, sizeof(Binary)));
    }
    Arena scratch = {0};
    demangle_given_names(snapshot, &scratch);
    Places all = sorted_places(snapshot, wanted, &scratch);
    size_t missing = 0;
    for (Places group = {all.first, all.first}; group.end < all.end; group.first = group.end) {
        progress_show("naming frames", (size_t)(group.first - all.first),
                      (size_t)(all.end - all.first));
        uint32_t module = snapshot->frames.rows[group.first->frame].module;
        while (group.end < all.end && snapshot->frames.rows[group.end->frame].module == module) {
            group.end++;
        }
        Binary spare = {0};
        const Binary *binary = find_binary(namer, snapshot, module, &spare);
        if (binary->real_path != NULL && snapshot->modules.rows[module].real_path == 0) {
            snapshot->modules.rows[module].real_path =
                snapshot_save_text(snapshot, binary->real_path);
        }
        const char *shortfall = name_module(binary, snapshot, group, &scratch);
        if (shortfall != NULL && missing++ < NOTED_MODULE_LIMIT) {
            snapshot_note(snapshot, "%s", shortfall);
        }
        binary_close(&spare);
    }
    if (missing > NOTED_MODULE_LIMIT) {
        snapshot_note(snapshot, "%zu more modules lack names for such reasons.",
                      missing - NOTED_MODULE_LIMIT);
    }
    arena_release(&scratch);
}

void namer_close(Namer *namer) {
    for (size_t i = 0; i < namer->count; i++) {
        binary_close(&namer->binaries[i]);
    }
    namer->count = 0;
}
