#include "cli/formats/process_labels.h"

#include <string.h>

#include "base/sort.h"
#include "options/span.h"
#include "snapshot/short_name.h"

#define PROGRAM_LIMIT 24
#define ARGUMENTS_LIMIT 48

// How often each word occurs among the arguments of each program. No word stands for the program.
typedef struct {
    Ranked *words; // sorted by hash; `value` is the count
    size_t count;
} WordCounts;

static Span arguments_of(const Snapshot *process) {
    Span rest = span_of(snapshot_text(process, process->process.command));
    span_take_until(&rest, ' ');
    return rest;
}

static uint64_t hash_word(const Snapshot *process, Span word) {
    uint64_t hash = hash_text(word.start != NULL, snapshot_text(process, process->process.program));
    return word.start != NULL ? hash_bytes(hash, word.start, word.size) : hash;
}

static bool count_words(WordCounts *counts, Arena *arena, const Snapshot *const *processes,
                        size_t count) {
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        most += arguments_of(processes[i]).size + 1;
    }
    Ranked *words = arena_take(arena, most, sizeof *words);
    size_t total = 0;
    for (size_t i = 0; words != NULL && i < count; i++) {
        words[total++].key = hash_word(processes[i], (Span){0});
        for (Span rest = arguments_of(processes[i]); rest.size != 0;) {
            words[total++].key = hash_word(processes[i], span_take_until(&rest, ' '));
        }
    }
    sort_ascending(words, total);
    *counts = (WordCounts){.words = words};
    for (size_t i = 0; i < total; i++) {
        if (counts->count == 0 || words[counts->count - 1].key != words[i].key) {
            words[counts->count++] = (Ranked){.key = words[i].key};
        }
        words[counts->count - 1].value++;
    }
    return words != NULL;
}

// The word is one of those that were counted.
static uint64_t occurrences(const WordCounts *counts, const Snapshot *process, Span word) {
    return last_up_to(counts->words, counts->count, hash_word(process, word))->value;
}

static void append_arguments(Buffer *out, const WordCounts *counts, const Snapshot *process) {
    Span arguments = arguments_of(process);
    uint64_t fewest = UINT64_MAX;
    for (Span rest = arguments; arguments.size > ARGUMENTS_LIMIT && rest.size != 0;) {
        uint64_t count = occurrences(counts, process, span_take_until(&rest, ' '));
        fewest = MIN(fewest, count);
    }
    size_t full = out->size + ARGUMENTS_LIMIT;
    bool is_skipping = false;
    Buffer text = {.arena = out->arena};
    for (Span rest = arguments; rest.size != 0;) {
        Span word = span_take_until(&rest, ' ');
        bool is_shown = out->size < full && occurrences(counts, process, word) <= fewest;
        if (is_shown && word.size != 0) {
            text.size = 0;
            buffer_append(&text, word.start, word.size);
            buffer_append_text(out, " ");
            short_name_append_end(out, text.bytes != NULL ? text.bytes : "", ARGUMENTS_LIMIT);
        } else if (!is_shown && !is_skipping) {
            buffer_append_text(out, " ...");
        }
        is_skipping = !is_shown;
    }
}

const char **process_labels(Arena *arena, const Snapshot *const *processes, size_t count) {
    const char **labels = (const char **)arena_take(arena, count, sizeof *labels);
    WordCounts counts;
    if (labels == NULL || !count_words(&counts, arena, processes, count)) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const Snapshot *process = processes[i];
        Buffer label = {.arena = arena};
        buffer_append_shortened(&label, snapshot_text(process, process->process.program),
                                PROGRAM_LIMIT);
        if (occurrences(&counts, process, (Span){0}) > 1) {
            append_arguments(&label, &counts, process);
        }
        labels[i] = label.bytes != NULL ? label.bytes : "";
    }
    return labels;
}
