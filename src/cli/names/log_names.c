#include "cli/names/log_names.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/basics/row_index.h"
#include "snapshot/headline.h"

// One MODULE+0xOFFSET in the log.
typedef struct {
    Span text; // what its name replaces: the whole line, for a frame of a stack
    Span line;
    Span label;       // what the log calls the module
    bool is_in_stack; // the line is "    #NUMBER [NAME ](MODULE+0xOFFSET)"
    uint64_t number;
} Token;

typedef struct {
    Snapshot snapshot; // frame N is the place of token N; 0 is blank in both
    Token *tokens;
    size_t capacity;
    size_t entry_start; // the first token of this section or error, whose modules are listed last
    RowIndex modules;   // by their build id and path
} Log;

bool log_names_is_log(Span text) {
    span_take(&text, BYTE_ORDER_MARK);
    while (text.size > 0) {
        Span line = span_take_until(&text, '\n');
        if (memchr(line.start, '\0', line.size) != NULL) {
            return false;
        }
        if (span_take(&line, "summary: pid=") || span_take(&line, "    #0 ") ||
            (span_take(&line, "== ") && memmem(line.start, line.size, ", pid ", 6) != NULL)) {
            return true;
        }
    }
    return false;
}

// The library writes only clean text, but this file may have been anywhere since.
static Span cleaned(Arena *arena, Span log) {
    span_take(&log, BYTE_ORDER_MARK);
    Buffer clean = {.arena = arena};
    buffer_reserve(&clean, log.size + 1);
    char *text = NULL;
    size_t capacity = 0;
    while (log.size > 0) {
        Span line = span_take_until(&log, '\n');
        line.size -= line.size > 0 && line.start[line.size - 1] == '\r';
        text = must(arena_grow(arena, text, &capacity, line.size + 1, 1));
        *(char *)mempcpy(text, line.start, line.size) = '\0';
        buffer_append_escaped(&clean, text);
        buffer_append_text(&clean, "\n");
    }
    must_be_whole(arena);
    return (Span){clean.bytes, clean.size};
}

// Undoes buffer_append_escaped.
static TextId save_unescaped(Snapshot *snapshot, Span text) {
    char *plain = must(arena_take(snapshot->arena, text.size + 1, 1));
    for (char *at = plain; text.size > 0; at++) {
        Span escape = {text.start, MIN(text.size, strlen("\\xNN"))};
        uint64_t byte;
        bool is_escape = escape.size == strlen("\\xNN") && span_take(&escape, "\\x") &&
                         span_take_number(&escape, 16, &byte) && escape.size == 0;
        *at = (char)(is_escape ? byte : (unsigned char)text.start[0]);
        span_skip(&text, is_escape ? strlen("\\xNN") : 1);
    }
    return snapshot_save_text(snapshot, plain);
}

// A frame that ends with ":LINE (" has been named in full already.
static bool follows_line_number(Span line, const char *parenthesis) {
    const char *colon = memrchr(line.start, ':', (size_t)(parenthesis - line.start));
    return colon != NULL && isdigit((unsigned char)colon[1]) &&
           colon + 1 + strspn(colon + 1, "0123456789") + 1 == parenthesis;
}

// Outside a stack, a token that closes a parenthesis is a variable's, and any other is a call's.
static void find_tokens(Log *log, Span line) {
    Token token = {.line = line};
    Span rest = line;
    token.is_in_stack = span_take(&rest, "    #") && span_take_number(&rest, 10, &token.number);
    for (const char *plus; (plus = span_find(rest, "+0x")) != NULL;) {
        const char *start = plus;
        while (start > rest.start && start[-1] != ' ') {
            start--;
        }
        start += *start == '(';
        span_skip(&rest, (size_t)(plus - rest.start) + strlen("+0x"));
        uint64_t offset;
        if (!span_take_number(&rest, 16, &offset) ||
            (token.is_in_stack && (!span_is(rest, ")") || follows_line_number(line, start - 1)))) {
            continue;
        }
        token.label = (Span){start, (size_t)(plus - start)};
        token.text = token.is_in_stack ? (Span){line.start, line.size + 1}
                                       : (Span){start, (size_t)(rest.start - start)};
        size_t index = log->snapshot.frames.count;
        log->tokens = must(
            arena_grow(log->snapshot.arena, log->tokens, &log->capacity, index + 1, sizeof token));
        log->tokens[index] = token;
        *(SnapshotFrame *)must(snapshot_add_frames(&log->snapshot, 1)) = (SnapshotFrame){
            .offset = offset, .is_data = !token.is_in_stack && rest.start[0] == ')'};
    }
}

static uint64_t hash_span(Span span) {
    return hash_bytes(0, span.start, span.size);
}

// Takes the lines "  LABEL build_id=HEX path=PATH", and gives the entry's tokens their modules.
static void take_modules(Log *log, Span *text) {
    Snapshot *snapshot = &log->snapshot;
    RowIndex labels = {.arena = snapshot->arena};
    for (Span after = *text;; *text = after) {
        Span line = span_trim(span_take_until(&after, '\n'));
        Span label = span_take_until(&line, ' ');
        uint64_t identity = hash_span(line);
        Span build_id = span_take_until(&line, ' ');
        if (!span_take(&build_id, "build_id=") || !span_take(&line, "path=")) {
            break;
        }
        uint32_t *module = row_index_at(&log->modules, identity);
        if (*module == 0) {
            *module = (uint32_t)snapshot->modules.count;
            SnapshotModule row = {
                .path = save_unescaped(snapshot, line),
                .build_id = span_is(build_id, "none") ? 0 : save_unescaped(snapshot, build_id)};
            *(SnapshotModule *)must(snapshot_add_modules(snapshot, 1)) = row;
        }
        *row_index_at(&labels, hash_span(label)) = *module;
    }
    for (; log->entry_start < snapshot->frames.count; log->entry_start++) {
        snapshot->frames.rows[log->entry_start].module =
            *row_index_at(&labels, hash_span(log->tokens[log->entry_start].label));
    }
}

static void read_log(Log *log, Span text) {
    while (text.size > 0) {
        Span line = span_take_until(&text, '\n');
        if (span_is(line, "modules:")) {
            take_modules(log, &text);
        } else if (span_take(&line, "== ")) {
            log->entry_start = log->snapshot.frames.count; // the last entry may have been cut short
        } else {
            find_tokens(log, line);
        }
    }
}

// The address stays, and so a variable is named only where its line lacks the name.
static void append_variable(Buffer *out, const Token *token, const char *name, uint32_t offset) {
    if (span_find(token->line, name) == NULL) {
        buffer_append_escaped(out, name);
        if (offset != 0) {
            buffer_format(out, "+%u", offset);
        }
        buffer_append_text(out, ", ");
    }
    buffer_append(out, token->text.start, token->text.size);
}

// The name is written from a view of the snapshot with one frame, whose module has the log's label.
static void append_name(Buffer *out, Log *log, size_t index) {
    const Token *token = &log->tokens[index];
    SnapshotModule modules[] = {{0}, {.path = save_unescaped(&log->snapshot, token->label)}};
    SnapshotFrame frames[] = {{0}, log->snapshot.frames.rows[index]};
    frames[1].module = 1;
    Snapshot view = log->snapshot;
    view.modules.rows = modules;
    view.modules.count = COUNT_OF(modules);
    view.frames.rows = frames;
    view.frames.count = COUNT_OF(frames);
    view.stacks.rows = (uint32_t[]){1};
    if (token->is_in_stack) {
        text_frame(out, &view, 1, token->number, &(TextStyle){0});
    } else if (frames[1].is_data) {
        const SnapshotSymbol *variable = &view.symbols.rows[frames[1].first_symbol];
        append_variable(out, token, snapshot_text(&view, variable->name), variable->line);
    } else {
        headline_append(out, &view, &(SnapshotSite){.frame_count = 1});
    }
}

const Snapshot *log_names_resolve(Buffer *out, Span raw, Namer *namer) {
    Arena *arena = out->arena;
    Span text = cleaned(arena, raw);
    Log *log = must(arena_take(arena, 1, sizeof *log));
    *log = (Log){.entry_start = 1, .modules.arena = arena};
    snapshot_init(&log->snapshot, arena);
    must_be_whole(arena);
    read_log(log, text);
    namer_name(namer, &log->snapshot, NULL);

    const char *copied = text.start;
    for (size_t i = 1; i < log->snapshot.frames.count; i++) {
        Span token = log->tokens[i].text;
        if (log->snapshot.frames.rows[i].symbol_count != 0) {
            buffer_append(out, copied, (size_t)(token.start - copied));
            append_name(out, log, i);
            copied = token.start + token.size;
        }
    }
    buffer_append(out, copied, (size_t)(text.start + text.size - copied));
    must_be_whole(arena);
    return &log->snapshot;
}
