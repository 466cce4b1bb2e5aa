#include "reporting/naming.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/function_starts.h"
#include "base/sort.h"
#include "options/active.h"
#include "os/files.h"
#include "os/sandbox.h"
#include "os/spawn.h"
#include "os/system_call.h"
#include "reporting/library_path.h"
#include "reporting/run.h"
#include "scan/own_frames.h"
#include "snapshot/frame_names.h"
#include "snapshot/saved_form.h"
#include "trace/exports.h"
#include "trace/loaded_file.h"
#include "trace/module.h"
#include "trace/symbol_file.h"

// Copies of deleted files that one question can refer to.
#define COPY_LIMIT 16

// Thorough naming also takes up frames that have a name but no source line.
static bool is_due(const Snapshot *snapshot, const SnapshotFrame *frame, Naming naming) {
    return frame->module != 0 &&
           (frame->symbol_count == 0 ||
            (naming == NAME_THOROUGHLY && snapshot->symbols.rows[frame->first_symbol].file == 0));
}

// Nearly every stack passes through libc, whose file seldom tells more than the exports that are in
// memory already. Mapping it again would be a fifth of a short run's extra memory.
static bool borrow_libc_exports(const char *path, SymbolFile *file) {
    const struct link_map *libc = modules_first();
    while (libc != NULL && !module_is_libc(libc)) {
        libc = libc->l_next;
    }
    Exports exports =
        libc != NULL && strcmp(libc->l_name, path) == 0 ? exports_of(libc) : (Exports){0};
    if (exports.old_hash != NULL) {
        *file = (SymbolFile){.symbols = exports.symbols,
                             .symbol_count = exports.old_hash[1],
                             .names = exports.names,
                             .names_size = SIZE_MAX,
                             .is_stripped = true};
    }
    return exports.old_hash != NULL;
}

static bool open_module(const Snapshot *snapshot, size_t module, SymbolFile *file) {
    const SnapshotModule *row = &snapshot->modules.rows[module];
    return borrow_libc_exports(snapshot_text(snapshot, row->path), file) ||
           symbol_file_open(file, snapshot_text(snapshot, row->path),
                            snapshot_text(snapshot, row->build_id));
}

static size_t first_at_or_after(const Ranked *frames, size_t count, uint64_t offset) {
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (frames[middle].key < offset) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

// Of aliases, strdup reads better than __strdup.
static bool is_plainer(const char *name, const char *other) {
    return strspn(name, "_") < strspn(other, "_");
}

static void give_symbol(Snapshot *snapshot, SnapshotFrame *frame, const ElfW(Sym) * symbol,
                        const char *name) {
    if (frame->symbol_count == 0) {
        if (snapshot_add_symbols(snapshot, 1) == NULL) {
            return;
        }
        frame->first_symbol = (uint32_t)snapshot->symbols.count - 1;
        frame->symbol_count = 1;
    } else if (!is_plainer(name, snapshot_text(snapshot,
                                               snapshot->symbols.rows[frame->first_symbol].name))) {
        return;
    }
    snapshot->symbols.rows[frame->first_symbol] =
        (SnapshotSymbol){.name = snapshot_save_text(snapshot, name),
                         .line = frame->is_data ? (uint32_t)(frame->offset - symbol->st_value) : 0};
}

// One pass over the symbols, each looked up among the module's frames in order of offset.
static void name_module_frames(Snapshot *snapshot, size_t module, Ranked *frames, size_t count) {
    SymbolFile file;
    if (count == 0 || !open_module(snapshot, module, &file)) {
        return;
    }
    sort_ascending(frames, count);
    for (const ElfW(Sym) *symbol = file.symbols; symbol < file.symbols + file.symbol_count;
         symbol++) {
        unsigned type = ELF64_ST_TYPE(symbol->st_info);
        if ((type != STT_FUNC && type != STT_OBJECT) || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name >= file.names_size) {
            continue;
        }
        for (size_t i = first_at_or_after(frames, count, symbol->st_value);
             i < count && frames[i].key - symbol->st_value < symbol->st_size; i++) {
            give_symbol(snapshot, &snapshot->frames.rows[frames[i].value], symbol,
                        file.names + symbol->st_name);
        }
    }
    FunctionStarts starts = function_starts_open(file.bytes, file.size);
    for (size_t i = 0; i < count; i++) {
        SnapshotFrame *frame = &snapshot->frames.rows[frames[i].value];
        if (frame->symbol_count == 0 && !frame->is_data) {
            frame->function = function_starts_find(starts, frame->offset);
        }
    }
    symbol_file_close(&file);
}

// `due` is in order of module.
static void name_from_symbols(Snapshot *snapshot, Ranked *due, size_t count) {
    for (size_t first = 0, past = 0; first < count; first = past) {
        size_t module = due[first].key;
        for (; past < count && due[past].key == module; past++) {
            due[past].key = snapshot->frames.rows[due[past].value].offset;
        }
        name_module_frames(snapshot, module, due + first, past - first);
    }
}

static TextId copy_text(Snapshot *to, const Snapshot *from, TextId text) {
    return snapshot_save_text(to, snapshot_text(from, text));
}

// Files in memory that stand in for deleted ones while the command runs.
typedef struct {
    int descriptors[COPY_LIMIT];
    size_t count;
} Copies;

// The path by which the command can read a module's file, as text of the question.
static TextId offer_file(Snapshot *question, const char *path, const char *build_id,
                         Copies *copies) {
    Range file = copies->count < COPY_LIMIT ? loaded_file_if_gone(path, build_id) : (Range){0};
    if (file.start == 0) {
        return snapshot_save_text(question, path);
    }
    int copy = (int)SYSTEM_CALL(SYS_memfd_create, "puddle", MFD_CLOEXEC);
    copies->descriptors[copies->count++] = copy;
    char pid[16];
    char link[64];
    if (copy >= 0 && file_write(copy, (const void *)file.start, file.end - file.start) == 0 &&
        file_read_link("/proc/self", pid, sizeof pid)) {
        snprintf(link, sizeof link, "/proc/%s/fd/%d", pid, copy);
        path = link;
    }
    pages_unmap((void *)file.start, file.end - file.start);
    return snapshot_save_text(question, path);
}

static bool write_question(const Snapshot *snapshot, const Ranked *due, size_t count,
                           Copies *copies, Buffer *out) {
    Snapshot question;
    if (!snapshot_init(&question, snapshot->arena) ||
        snapshot_add_modules(&question, snapshot->modules.count - 1) == NULL ||
        snapshot_add_frames(&question, count) == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        SnapshotFrame frame = snapshot->frames.rows[due[i].value];
        frame.first_symbol = frame.symbol_count = 0;
        question.frames.rows[i + 1] = frame;
        const SnapshotModule *module = &snapshot->modules.rows[frame.module];
        SnapshotModule *asked = &question.modules.rows[frame.module];
        if (asked->path == 0) {
            asked->path = offer_file(&question, snapshot_text(snapshot, module->path),
                                     snapshot_text(snapshot, module->build_id), copies);
            asked->build_id = copy_text(&question, snapshot, module->build_id);
        }
    }
    snapshot_encode(&question, out);
    return true;
}

// A filter that an ancestor within the run installed is as much the program's as one of its own.
static bool may_start_command(void) {
    return active_options.names != NAMES_NEVER && getauxval(AT_SECURE) == 0 &&
           !sandbox_is_active() && !run_has_unknown_filter();
}

static bool ask_command(Snapshot *answer, const Snapshot *snapshot, const Ranked *due, size_t count,
                        Naming naming) {
    const char *command = may_start_command() ? command_path() : NULL;
    Buffer question = {.arena = snapshot->arena};
    Copies copies = {0};
    size_t size;
    const char *reply = NULL;
    if (command != NULL && write_question(snapshot, due, count, &copies, &question)) {
        const char *arguments[] = {command, "names",
                                   naming == NAME_THOROUGHLY ? "--thorough" : NULL, NULL};
        reply = spawn_filter(arguments, question.bytes, question.size, snapshot->arena, &size);
    }
    for (size_t i = 0; i < copies.count; i++) {
        file_close(copies.descriptors[i]);
    }
    const char *problem;
    return reply != NULL && snapshot_init(answer, snapshot->arena) &&
           snapshot_decode(answer, reply, size, &problem) == DECODED_WHOLE &&
           answer->frames.count == count + 1 && answer->modules.count == snapshot->modules.count;
}

// Leaves in `due` the frames whose files the command could not open, and returns their number.
static size_t name_by_command(Snapshot *snapshot, Ranked *due, size_t count, Naming naming) {
    Snapshot answer;
    if (!ask_command(&answer, snapshot, due, count, naming)) {
        return count;
    }
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        SnapshotFrame *frame = &snapshot->frames.rows[due[i].value];
        frame_names_copy(snapshot, frame, &answer, &answer.frames.rows[i + 1]);
        TextId real_path = answer.modules.rows[frame->module].real_path;
        SnapshotModule *module = &snapshot->modules.rows[frame->module];
        if (real_path == 0) {
            due[left++] = due[i];
        } else if (module->real_path == 0) {
            module->real_path = copy_text(snapshot, &answer, real_path);
        }
    }
    for (size_t i = 0; i < answer.notes.count; i++) {
        snapshot_note(snapshot, "%s", snapshot_text(&answer, answer.notes.rows[i]));
    }
    return left;
}

void naming_apply(Snapshot *snapshot, const bool *wanted, Naming naming) {
    Ranked *due = arena_take(snapshot->arena, snapshot->frames.count, sizeof *due);
    size_t count = 0;
    for (size_t frame = 1; due != NULL && frame < snapshot->frames.count; frame++) {
        if ((wanted == NULL || wanted[frame]) &&
            is_due(snapshot, &snapshot->frames.rows[frame], naming)) {
            due[count++] = (Ranked){snapshot->frames.rows[frame].module, frame};
        }
    }
    if (count != 0 && naming != NAME_FROM_SYMBOLS) {
        count = name_by_command(snapshot, due, count, naming);
    }
    if (count != 0 && naming != NAME_THOROUGHLY) {
        sort_ascending(due, count);
        name_from_symbols(snapshot, due, count);
    }
}

void naming_save_deleted(Snapshot *snapshot) {
    bool *wanted = NULL;
    for (size_t module = 1; module < snapshot->modules.count; module++) {
        const SnapshotModule *row = &snapshot->modules.rows[module];
        Range file = loaded_file_if_gone(snapshot_text(snapshot, row->path),
                                         snapshot_text(snapshot, row->build_id));
        if (file.start == 0) {
            continue;
        }
        pages_unmap((void *)file.start, file.end - file.start);
        wanted = wanted != NULL ? wanted : arena_take(snapshot->arena, snapshot->frames.count, 1);
        for (size_t frame = 1; wanted != NULL && frame < snapshot->frames.count; frame++) {
            wanted[frame] |= snapshot->frames.rows[frame].module == module;
        }
    }
    if (wanted != NULL) {
        naming_apply(snapshot, wanted, NAME_IN_FULL);
    }
}

bool naming_program_has_symbols(const Snapshot *snapshot) {
    SymbolFile file;
    if (snapshot->modules.count <= PROGRAM_MODULE ||
        !open_module(snapshot, PROGRAM_MODULE, &file)) {
        return false;
    }
    symbol_file_close(&file);
    return !file.is_stripped;
}
