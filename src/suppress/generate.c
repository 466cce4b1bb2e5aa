// A generated rule has to match in Valgrind, which sees the same stack a little differently, and
// after a rebuild or on another machine. So it leaves out whatever differs between those.
#include "suppress/suppressions.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "snapshot/error_sentence.h"
#include "snapshot/headline.h"
#include "snapshot/key_table.h"
#include "snapshot/measure.h"
#include "snapshot/vocabulary_names.h"
#include "suppress/rule.h"
#include "suppress/symbol_names.h"

// Enough to tell callers apart, and few enough to survive changes far up the stack.
#define FRAMES_PAST_HEADLINE 8

#define RUST_HASH_DIGITS 16
#define BASE_62 "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef struct {
    Buffer *out;
    const Snapshot *snapshot;
    Buffer steps; // of the rule in hand
    size_t step_count;
    bool is_specific;  // one of them says more than "any frame"
    KeyTable written;  // nonzero for the hash of each rule so far
    bool *may_be_lost; // by site
} Writer;

static void start_step(Writer *writer, const char *text) {
    buffer_format(&writer->steps, "   %s", text);
    writer->step_count++;
}

// Whatever would not survive a line of the file becomes a wildcard.
static void append_pattern(Buffer *out, Span text) {
    for (size_t i = 0; i < MIN(text.size, RULE_LINE_LIMIT / 2); i++) {
        char letter = text.start[i];
        buffer_append(out, letter > ' ' && letter <= '~' && letter != '@' ? &letter : "?", 1);
    }
    buffer_append_text(out, text.size > RULE_LINE_LIMIT / 2 ? "*" : "");
}

// Rust's newer names hold each crate's hash, as CsHASH_, and offsets that move with the length of
// that, as BOFFSET_. A wildcard put into an identifier by mistake still matches it.
static void append_rust_name(Buffer *out, Span name) {
    for (size_t at = 0; at < name.size; at++) {
        const char *here = name.start + at;
        size_t tag = here[0] == 'B' ? 1 : here[0] == 'C' && here[1] == 's' ? 2 : 0;
        size_t end = tag != 0 ? at + tag + strspn(here + tag, BASE_62) : at;
        bool has_number = tag != 0 && end < name.size && name.start[end] == '_' &&
                          end - at - tag <= (tag == 1 ? 3 : 12);
        append_pattern(out, (Span){here, has_number ? tag : 1});
        buffer_append_text(out, has_number ? "*_" : "");
        at = has_number ? end : at;
    }
}

// Rust's older names end with 17hHASHE.
static bool ends_with_rust_hash(Span name) {
    size_t size = strlen("17hE") + RUST_HASH_DIGITS;
    const char *tail = name.start + name.size - MIN(size, name.size);
    return name.size > size && strncmp(tail, "17h", 3) == 0 &&
           strspn(tail + 3, "0123456789abcdef") == RUST_HASH_DIGITS && tail[size - 1] == 'E';
}

static void add_function(Writer *writer, const char *name) {
    Span stem = symbol_stem(span_of(name));
    start_step(writer, "fun:");
    if (ends_with_rust_hash(stem)) {
        append_pattern(&writer->steps, (Span){name, stem.size - RUST_HASH_DIGITS - 1});
        buffer_append_text(&writer->steps, "*E");
    } else if (strncmp(name, "_R", 2) == 0 && stem.size <= RULE_LINE_LIMIT / 2) {
        append_rust_name(&writer->steps, stem);
    } else {
        append_pattern(&writer->steps, stem);
    }
    buffer_append_text(&writer->steps, name[stem.size] == '.'   ? ".*\n"
                                       : name[stem.size] == '@' ? "@*\n"
                                                                : "\n");
    writer->is_specific = true;
}

static const char *module_name(const Snapshot *snapshot, const SnapshotFrame *frame) {
    return path_base_name(snapshot_text(snapshot, snapshot->modules.rows[frame->module].path));
}

// Valgrind knows libz.so.1 by the file that it links to, libz.so.1.2.13.
static void add_module(Writer *writer, const char *name) {
    const char *extension = strstr(name, ".so");
    size_t size = extension != NULL ? (size_t)(extension - name) + strlen(".so") : strlen(name);
    start_step(writer, size != 0 ? "obj:*/" : "obj:*");
    append_pattern(&writer->steps, (Span){name, size});
    buffer_append_text(&writer->steps, extension != NULL ? "*\n" : "\n");
}

static void add_offset(Writer *writer, const SnapshotFrame *frame) {
    buffer_append_text(&writer->steps, "   " RULE_PUDDLE_ONLY "at:");
    append_pattern(&writer->steps, span_of(module_name(writer->snapshot, frame)));
    buffer_format(&writer->steps, "+0x%" PRIx64 "\n", frame->offset);
    writer->is_specific = true;
}

// Valgrind sees no such frame in Python, and one without a name in generated code.
static void add_named_frame(Writer *writer, const SnapshotFrame *frame) {
    const Snapshot *snapshot = writer->snapshot;
    start_step(writer, "...\n   " RULE_PUDDLE_ONLY "fun:");
    append_pattern(
        &writer->steps,
        span_of(snapshot_text(snapshot, snapshot->symbols.rows[frame->first_symbol].name)));
    buffer_append_text(&writer->steps, "\n");
    writer->is_specific = true;
}

// Valgrind knows an inlined call by its name in the source, and a function by the linker's.
static const char *name_in_valgrind(const Snapshot *snapshot, const SnapshotFrame *frame,
                                    size_t inlined) {
    const SnapshotSymbol *symbol = headline_symbol(snapshot, frame, inlined);
    if (symbol == NULL) {
        return "";
    }
    bool is_inlined = inlined + 1 < frame->symbol_count;
    return snapshot_text(snapshot, is_inlined && symbol->source_name != 0 ? symbol->source_name
                                   : symbol->linkage_name != 0            ? symbol->linkage_name
                                                                          : symbol->name);
}

// The names and the number of these frames depend on glibc's version and on its debug file.
static bool is_glibcs(const Snapshot *snapshot, const SnapshotFrame *frame) {
    const char *name = module_name(snapshot, frame);
    return strncmp(name, "libc.so", strlen("libc.so")) == 0 ||
           strncmp(name, "ld-linux", strlen("ld-linux")) == 0;
}

// A call into a stripped library is told apart by its caller. Without one, only offsets are left.
static bool has_named_caller(const Snapshot *snapshot, const SnapshotSite *site, size_t depth,
                             size_t depth_limit) {
    uint32_t module = snapshot_frame(snapshot, site, depth)->module;
    while (++depth < depth_limit) {
        const SnapshotFrame *caller = snapshot_frame(snapshot, site, depth);
        if (caller->module != module && caller->symbol_count != 0 && !is_glibcs(snapshot, caller)) {
            return true;
        }
    }
    return false;
}

// After a rebuild the function may be in one piece, so a part that it calls is not listed.
static bool is_part_of_caller(const Snapshot *snapshot, const SnapshotSite *site, size_t depth,
                              Span name) {
    if (!symbol_is_part(name) || depth + 1 == site->frame_count) {
        return false;
    }
    Span stem = symbol_stem(name);
    const SnapshotSymbol *caller =
        headline_symbol(snapshot, snapshot_frame(snapshot, site, depth + 1), 0);
    return caller != NULL && rule_function_matches(stem, snapshot, caller);
}

static void add_frame(Writer *writer, const SnapshotSite *site, size_t depth, size_t depth_limit) {
    const Snapshot *snapshot = writer->snapshot;
    const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
    for (size_t i = 0; i < MAX(frame->symbol_count, 1) && writer->step_count < RULE_STEP_LIMIT;
         i++) {
        const char *name = name_in_valgrind(snapshot, frame, i);
        if (depth + 1 < depth_limit && is_part_of_caller(snapshot, site, depth, span_of(name))) {
            start_step(writer, "...\n");
        } else if (name[0] != '\0' && name[0] != '@') {
            add_function(writer, name);
        } else {
            add_module(writer, module_name(snapshot, frame));
            if (module_name(snapshot, frame)[0] != '\0' &&
                !has_named_caller(snapshot, site, depth, depth_limit)) {
                add_offset(writer, frame);
            }
        }
    }
}

// Valgrind's versions differ on the frames of all but the commonest calls.
static void add_allocator(Writer *writer, Call call) {
    Span names = span_of(rule_allocator_names(call));
    Span usual = span_take_until(&names, ' ');
    bool is_operator = usual.size != 0 && usual.start[0] == '_'; // also nothrow, sized or aligned
    if (names.size != 0 && !is_operator) {
        start_step(writer, "...\n");
        start_step(writer, "obj:*vgpreload*\n");
    } else if (usual.size != 0) {
        start_step(writer, "fun:");
        buffer_format(&writer->steps, "%.*s%s\n", SPAN_ARGUMENTS(usual), is_operator ? "*" : "");
    }
}

static void gather_steps(Writer *writer, const SnapshotSite *site, bool is_only_indirect) {
    const Snapshot *snapshot = writer->snapshot;
    writer->steps.size = writer->step_count = 0;
    writer->is_specific = false;
    if (is_only_indirect) {
        start_step(writer, "match-leak-kinds: indirect,possible\n");
    }
    add_allocator(writer, site->call);
    size_t depth_limit = MIN(headline_stack_depth(snapshot, site),
                             headline_find(snapshot, site).depth + FRAMES_PAST_HEADLINE);
    size_t own_limit = depth_limit;
    while (own_limit != 0 && is_glibcs(snapshot, snapshot_frame(snapshot, site, own_limit - 1))) {
        own_limit--;
    }
    // A stack that lies wholly in glibc has nothing else to go by.
    depth_limit = own_limit != 0 ? own_limit : depth_limit;
    for (size_t depth = 0; depth < depth_limit && writer->step_count + 2 <= RULE_STEP_LIMIT;
         depth++) {
        const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
        if (frame->kind != FRAME_NATIVE) {
            add_named_frame(writer, frame);
        } else if (own_limit == 0 || !is_glibcs(snapshot, frame)) {
            add_frame(writer, site, depth, depth_limit);
        } else if (!is_glibcs(snapshot, snapshot_frame(snapshot, site, depth + 1))) {
            start_step(writer, "...\n");
            add_module(writer, module_name(snapshot, frame));
        }
    }
}

// Two calls in one function are two sites but one rule.
static bool is_first_of_its_kind(Writer *writer, const char *kind) {
    uint64_t hash = hash_text(hash_text(0, kind), writer->steps.bytes);
    return (*key_table_at(writer->written, hash))++ == 0;
}

// `error` is NULL for a leak. Valgrind reports a bad access where it happens, which a wall does not
// know, so those rules name Puddle as their tool and Valgrind skips them.
static void write_rule(Writer *writer, const SnapshotSite *site, const SnapshotError *error) {
    const char *kind = error != NULL ? error_kind_name(error->kind) : "leak";
    gather_steps(writer, site,
                 error == NULL && !writer->may_be_lost[site - writer->snapshot->sites.rows]);
    if (!writer->is_specific || writer->steps.is_cut) {
        buffer_format(writer->out,
                      "# One %s has no rule: without a stack, it would hide them all.\n", kind);
    } else if (is_first_of_its_kind(writer, kind)) {
        buffer_format(writer->out, "{\n   %s at ", kind);
        headline_append(writer->out, writer->snapshot, site);
        if (error == NULL || (RULE_BAD_RELEASES >> error->kind & 1) != 0) {
            buffer_format(writer->out, "\n   Memcheck:%s\n", error == NULL ? "Leak" : "Free");
        } else {
            buffer_format(writer->out, "\n   Puddle:%s\n", kind);
        }
        buffer_format(writer->out, "%s}\n", writer->steps.bytes);
    }
}

// The rule for a site whose blocks only have lost owners should not hide a new leak of its own. In
// a cycle, any member may be the lost one next time.
static void find_losable_sites(const Snapshot *snapshot, bool *may_be_lost) {
    for (size_t i = 0; i < snapshot->sites.count; i++) {
        may_be_lost[i] =
            snapshot->ownerships.count == 0 || snapshot->sites.rows[i].leaks[LEAK_LOST].blocks != 0;
    }
    for (size_t i = 0; i < snapshot->ownerships.count; i++) {
        const SnapshotOwnership *row = &snapshot->ownerships.rows[i];
        may_be_lost[row->site] |= row->is_in_cycle != 0;
    }
}

void suppressions_generate(Buffer *out, const Snapshot *snapshot) {
    Writer writer = {out, snapshot, .steps = {.arena = out->arena}};
    writer.written = key_table_open(out->arena, snapshot->sites.count + snapshot->errors.count);
    writer.may_be_lost = arena_take(out->arena, snapshot->sites.count, sizeof(bool));
    if (writer.written.entries == NULL || writer.may_be_lost == NULL) {
        return;
    }
    find_losable_sites(snapshot, writer.may_be_lost);
    for (size_t i = 0; i < snapshot->errors.count; i++) {
        const SnapshotError *error = &snapshot->errors.rows[i];
        if (!error->is_hidden) {
            write_rule(&writer, error_main_site(snapshot, error), error);
        }
    }
    for (size_t i = 0; snapshot->process.scan != SCAN_NONE && i < snapshot->sites.count; i++) {
        const SnapshotSite *site = &snapshot->sites.rows[i];
        if (site_leaks(site, LEAK_LOST).blocks + site_leaks(site, LEAK_INDIRECT).blocks != 0) {
            write_rule(&writer, site, NULL);
        }
    }
}
