#include "cli/names/log_mentions.h"

#include <ctype.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/basics/messages.h"
#include "cli/basics/row_index.h"

#define NAME_START 64

// An entry is a section or an error. Its list of modules comes last.
typedef struct {
    LogMentions *found;
    Arena *arena;
    size_t line;
    size_t first_waiting; // the entry's first mention
    size_t first_label;   // 0 until its list of modules begins
    size_t headline;      // a mention that has a function's name and awaits its frame, or 0
    RowIndex labels;      // by entry and label
    RowIndex modules;     // by the rest of their line
    uint32_t *label_modules;
    size_t label_module_capacity;
} Scanner;

static const char *span_end(Span span) {
    return span.start + span.size;
}

static const char *find(Span span, const char *words) {
    return memmem(span.start, span.size, words, strlen(words));
}

static Span between(const char *start, const char *end) {
    return (Span){start, (size_t)(end - start)};
}

static uint64_t hash_span(uint64_t hash, Span span) {
    for (size_t i = 0; i < span.size; i++) {
        hash = hash_step(hash, (unsigned char)span.start[i]);
    }
    return hash;
}

// Undoes buffer_append_escaped.
static TextId save_unescaped(Scanner *scanner, Span text) {
    char *plain = must(arena_take(scanner->arena, text.size + 1, 1));
    for (char *at = plain; text.size > 0; at++) {
        Span escape = {text.start, MIN(text.size, strlen("\\xNN"))};
        uint64_t byte = (unsigned char)text.start[0];
        bool is_escape = escape.size == strlen("\\xNN") && span_take(&escape, "\\x") &&
                         span_take_number(&escape, 16, &byte) && escape.size == 0;
        *at = (char)(is_escape ? byte : (unsigned char)text.start[0]);
        span_skip(&text, is_escape ? strlen("\\xNN") : 1);
    }
    return snapshot_save_text(&scanner->found->snapshot, plain);
}

static SnapshotFrame *add_mention(Scanner *scanner, Mention mention, uint64_t offset) {
    LogMentions *found = scanner->found;
    size_t index = found->snapshot.frames.count;
    found->mentions = must(arena_grow(scanner->arena, found->mentions, &found->mention_capacity,
                                      index + 1, sizeof mention));
    mention.line = scanner->line;
    found->mentions[index] = mention;
    SnapshotFrame *frame = must(snapshot_add_frames(&found->snapshot, 1));
    *frame = (SnapshotFrame){.offset = offset, .is_data = mention.kind == MENTION_GLOBAL};
    return frame;
}

// Takes the next MODULE+0xOFFSET, and all before it, from `rest`.
static bool take_address(Span *rest, Span *label, uint64_t *offset) {
    for (const char *plus; (plus = find(*rest, "+0x")) != NULL;) {
        const char *start = plus;
        while (start > rest->start && start[-1] != ' ') {
            start--;
        }
        *label = between(start, plus);
        *rest = between(plus + strlen("+0x"), span_end(*rest));
        if (span_take_number(rest, 16, offset)) {
            return true;
        }
    }
    return false;
}

static bool ends_with_line_number(Span name) {
    size_t digits = 0;
    while (digits < name.size && isdigit((unsigned char)name.start[name.size - 1 - digits])) {
        digits++;
    }
    return digits > 0 && digits < name.size && name.start[name.size - 1 - digits] == ':';
}

// A long name is cut short in a headline, so only its start is compared.
static void place_headline(Scanner *scanner, Span name, Span label, uint64_t offset) {
    Mention *headline = &scanner->found->mentions[scanner->headline];
    const char *start = headline->text.start;
    size_t size = MIN(name.size, NAME_START);
    if (size > 0 && size < headline->text.size && memcmp(start, name.start, size) == 0 &&
        (size == NAME_START || start[size] == ' ')) {
        headline->label = label;
        scanner->found->snapshot.frames.rows[scanner->headline].offset = offset;
        scanner->headline = 0;
    }
}

// A frame that has its source line is left alone. One with only a name keeps that at worst.
static void scan_frame(Scanner *scanner, Span line, Span rest) {
    Mention mention = {.kind = MENTION_FRAME, .text = line};
    uint64_t number;
    uint64_t offset;
    if (!span_take_number(&rest, 10, &number) || !span_take(&rest, " ")) {
        return;
    }
    const char *space = memrchr(rest.start, ' ', rest.size);
    Span name = between(rest.start, space != NULL ? space : rest.start);
    Span address = between(space != NULL ? space + 1 : rest.start, span_end(rest));
    if (ends_with_line_number(name) || !span_take(&address, "(") ||
        !take_address(&address, &mention.label, &offset) || !span_is(address, ")")) {
        return;
    }
    mention.number = number;
    Snapshot *snapshot = &scanner->found->snapshot;
    if (scanner->headline != 0) {
        place_headline(scanner, name, mention.label, offset);
    }
    SnapshotFrame *frame = add_mention(scanner, mention, offset);
    if (name.size > 0) {
        frame->first_symbol = (uint32_t)snapshot->symbols.count;
        frame->symbol_count = 1;
        SnapshotSymbol symbol = {.name = save_unescaped(scanner, name)};
        *(SnapshotSymbol *)must(snapshot_add_symbols(snapshot, 1)) = symbol;
    }
}

// "  40 bytes in 1 block from NAME (MODULE)": its address is that of a frame in the stack below.
static void scan_named_headline(Scanner *scanner, Span line) {
    const char *from = find(line, " from ");
    if (from != NULL && isdigit((unsigned char)line.start[2]) && span_end(line)[-1] == ')' &&
        find(line, "+0x") == NULL) {
        Span text = between(from + strlen(" from "), span_end(line));
        scanner->headline = scanner->found->snapshot.frames.count;
        add_mention(scanner, (Mention){.kind = MENTION_HEADLINE, .text = text}, 0);
    }
}

static void scan_words(Scanner *scanner, Span line) {
    Span rest = line;
    Span label;
    uint64_t offset;
    if (span_take(&rest, "  held by a global (") && take_address(&rest, &label, &offset)) {
        Span words = {find(line, "a global"), strlen("a global")};
        add_mention(scanner, (Mention){MENTION_GLOBAL, words, .label = label}, offset);
    }
    while (take_address(&rest, &label, &offset)) {
        if (label.size > 0 && label.start[0] != '(') {
            Span text = between(label.start, rest.start);
            add_mention(scanner, (Mention){MENTION_HEADLINE, text, .label = label}, offset);
        }
    }
}

static void add_label(Scanner *scanner, TextId label, uint32_t module) {
    LogMentions *found = scanner->found;
    size_t index = found->label_count++;
    found->labels = must(arena_grow(scanner->arena, found->labels, &found->label_capacity,
                                    index + 1, sizeof *found->labels));
    scanner->label_modules =
        must(arena_grow(scanner->arena, scanner->label_modules, &scanner->label_module_capacity,
                        index + 1, sizeof(uint32_t)));
    found->labels[index].path = label;
    scanner->label_modules[index] = module;
}

// "  LABEL build_id=HEX path=PATH". False for any other line.
static bool scan_module(Scanner *scanner, Span rest) {
    if (!span_take(&rest, "  ")) {
        return false;
    }
    Span label = span_take_until(&rest, ' ');
    uint64_t identity = hash_span(0, rest);
    if (!span_take(&rest, "build_id=")) {
        return false;
    }
    Span build_id = span_take_until(&rest, ' ');
    if (!span_take(&rest, "path=")) {
        return false;
    }
    Snapshot *snapshot = &scanner->found->snapshot;
    uint32_t *module = row_index_at(&scanner->modules, identity);
    if (*module == 0) {
        *module = (uint32_t)snapshot->modules.count;
        SnapshotModule row = {save_unescaped(scanner, rest),
                              span_is(build_id, "none") ? 0 : save_unescaped(scanner, build_id)};
        *(SnapshotModule *)must(snapshot_add_modules(snapshot, 1)) = row;
    }
    *row_index_at(&scanner->labels, hash_span(scanner->first_label, label)) =
        (uint32_t)scanner->found->label_count;
    add_label(scanner, save_unescaped(scanner, label), *module);
    return true;
}

static void end_entry(Scanner *scanner) {
    LogMentions *found = scanner->found;
    for (; scanner->first_waiting < found->snapshot.frames.count; scanner->first_waiting++) {
        Mention *mention = &found->mentions[scanner->first_waiting];
        uint32_t row =
            *row_index_at(&scanner->labels, hash_span(scanner->first_label, mention->label));
        if (row > scanner->first_label && scanner->first_label != 0) {
            mention->labels = scanner->first_label;
            mention->module = row - (uint32_t)scanner->first_label;
            found->snapshot.frames.rows[scanner->first_waiting].module =
                scanner->label_modules[row];
        }
    }
    scanner->first_label = 0;
}

static void scan_line(Scanner *scanner, Span line) {
    if (scanner->first_label != 0 && scan_module(scanner, line)) {
        return;
    }
    Span rest = line;
    if (scanner->first_label != 0 || span_take(&rest, "== ") || span_take(&rest, "summary: ")) {
        end_entry(scanner);
    }
    rest = line;
    if (span_is(line, "modules:")) {
        scanner->first_label = scanner->found->label_count;
        add_label(scanner, 0, 0);
    } else if (span_take(&rest, "    #")) {
        scan_frame(scanner, line, rest);
    } else if (span_take(&rest, " ")) {
        scan_named_headline(scanner, line);
        scan_words(scanner, line);
    } else {
        scanner->headline = 0;
    }
}

void log_mentions_find(LogMentions *found, Arena *arena, Span log) {
    *found = (LogMentions){0};
    snapshot_init(&found->snapshot, arena);
    must_be_whole(arena);
    Scanner scanner = {found, arena, .first_waiting = 1, .labels = {.arena = arena},
                       .modules = {.arena = arena}};
    add_label(&scanner, 0, 0);
    for (; log.size > 0; scanner.line++) {
        scan_line(&scanner, span_take_until(&log, '\n'));
    }
    end_entry(&scanner);
}
