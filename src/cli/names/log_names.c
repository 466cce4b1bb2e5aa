#include "cli/names/log_names.h"

#include <string.h>

#include "base/numbers.h"
#include "cli/basics/files.h"
#include "cli/basics/messages.h"
#include "cli/names/demangle.h"
#include "cli/names/log_mentions.h"
#include "snapshot/headline.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

// A finding's stack starts within this many lines of its headline.
#define HEADLINE_REACH 4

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

// Once names are known, a finding's headline may prove to be a wrapper, so it is chosen anew from
// the stack below it. A headline in a table has only its own frame.
static SnapshotSite site_of_headline(const LogMentions *log, uint32_t index) {
    const Mention *mentions = log->mentions;
    const SnapshotFrame *frames = log->snapshot.frames.rows;
    uint32_t end = index + 1;
    bool has_headline = false;
    while (end < log->snapshot.frames.count && mentions[end].kind == MENTION_FRAME &&
           mentions[end].number == end - index - 1 &&
           mentions[end].labels == mentions[index].labels &&
           mentions[end].line <= mentions[index].line + HEADLINE_REACH + mentions[end].number) {
        has_headline |= frames[end++].offset == frames[index].offset;
    }
    return has_headline ? (SnapshotSite){.first_frame = index + 1, .frame_count = end - index - 1}
                        : (SnapshotSite){.first_frame = index, .frame_count = 1};
}

// Returns where the log's own text resumes.
static const char *append_name(Buffer *out, const LogMentions *log, uint32_t index, Span text) {
    const Mention *mention = &log->mentions[index];
    const char *end = mention->text.start + mention->text.size;
    Snapshot entry = log->snapshot; // with the modules as this entry of the log calls them
    entry.modules.rows = log->labels + mention->labels;
    if (mention->kind == MENTION_FRAME) {
        text_frame(out, &entry, index, mention->number, &(TextStyle){0});
        return end + 1;
    }
    if (mention->kind == MENTION_GLOBAL) {
        const SnapshotSymbol *variable = &entry.symbols.rows[entry.frames.rows[index].first_symbol];
        buffer_append_text(out, "the global ");
        buffer_append_escaped(out, snapshot_text(&entry, variable->name));
        if (variable->line != 0) {
            buffer_format(out, "+%u", variable->line);
        }
        return end;
    }
    SnapshotSite site = site_of_headline(log, index);
    headline_append(out, &entry, &site);
    Span rest = {end, (size_t)(text.start + text.size - end)};
    return span_take(&rest, " via ") ? rest.start + strcspn(rest.start, " ,\n") : end;
}

// Tables and chains of holders have no addresses, so their symbols can only be made readable.
static void append_demangled(Buffer *out, Span text) {
    while (text.size > 0) {
        Span line = span_take_until(&text, '\n');
        bool is_indented = line.size > 0 && line.start[0] == ' ';
        for (const char *space; is_indented && (space = memmem(line.start, line.size, " _Z", 3));) {
            size_t before = (size_t)(space + 1 - line.start);
            size_t size = strcspn(space + 1, " ,+\n");
            char *symbol = path_format(out->arena, "%.*s", (int)size, space + 1);
            buffer_append(out, line.start, before);
            buffer_append_escaped(out, demangle(out->arena, symbol));
            span_skip(&line, before + size);
        }
        buffer_append(out, line.start, line.size);
        buffer_append_text(out, "\n");
    }
}

const Snapshot *log_names_resolve(Buffer *out, Span raw, Namer *namer) {
    Arena *arena = out->arena;
    Span text = cleaned(arena, raw);
    LogMentions *log = must(arena_take(arena, 1, sizeof *log));
    log_mentions_find(log, arena, text);
    Snapshot *snapshot = &log->snapshot;
    namer_name(namer, snapshot, NULL);

    uint32_t *stacks = must(snapshot_add_stacks(snapshot, snapshot->frames.count));
    for (uint32_t i = 1; i < snapshot->frames.count; i++) {
        stacks[i] = i;
        snapshot->frames.rows[i].module = log->mentions[i].module;
    }
    Buffer named = {.arena = arena};
    const char *copied = text.start;
    for (uint32_t i = 1; i < snapshot->frames.count; i++) {
        const Mention *mention = &log->mentions[i];
        if (mention->module != 0 && snapshot->frames.rows[i].symbol_count != 0 &&
            mention->text.start >= copied) {
            buffer_append(&named, copied, (size_t)(mention->text.start - copied));
            copied = append_name(&named, log, i, text);
        }
    }
    buffer_append(&named, copied, (size_t)(text.start + text.size - copied));
    append_demangled(out, (Span){named.bytes, named.size});
    must_be_whole(arena);
    return snapshot;
}
