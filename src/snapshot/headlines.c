#include "snapshot/headlines.h"

#include <inttypes.h>

#include "snapshot/headline_rule.h"

// Judging a name is slow, and a frame may be in a million stacks.
struct FrameFacts {
    uint64_t function; // that of `inner`
    FrameRole role;
    uint32_t inner; // the number of its innermost call that is no wrapper's
    uint32_t outer; // that of the next such call from another function, inlined here; or 0
};

static uint64_t function_offset(const SnapshotFrame *frame) {
    return frame->function != 0 ? frame->function : frame->offset;
}

static void append_place(Buffer *out, const Snapshot *snapshot, const Headline *at) {
    if (at->frame == NULL || at->symbol != NULL || at->frame->function == 0) {
        headline_append_found(out, snapshot, at);
        return;
    }
    buffer_append_text(out, "the function at ");
    headline_append_module(out, snapshot, at->frame->module);
    buffer_format(out, "+0x%" PRIx64, at->frame->function);
}

static uint32_t number_of(Headlines *headlines, const SnapshotFrame *frame, size_t inlined) {
    const Snapshot *snapshot = headlines->snapshot;
    Headline at = {.frame = frame, .symbol = headline_symbol(snapshot, frame, inlined)};
    headlines->scratch.size = 0;
    append_place(&headlines->scratch, snapshot, &at);
    uint64_t key = hash_text(0, headlines->scratch.bytes);
    size_t mask = ((size_t)1 << headlines->slots_log2) - 1;
    size_t slot = key >> (64 - headlines->slots_log2);
    while (headlines->slots[slot] != 0 && headlines->entries[headlines->slots[slot]].key != key) {
        slot = (slot + 1) & mask;
    }
    if (headlines->slots[slot] == 0) {
        uint64_t function = at.symbol != NULL
                                ? hash_text(0, snapshot_text(snapshot, at.symbol->name))
                                : hash_step(frame->module, function_offset(frame));
        if (frame->kind == FRAME_PYTHON && at.symbol != NULL) { // many a file has its own __init__
            function = hash_text(function, snapshot_text(snapshot, at.symbol->file));
        }
        headlines->entries[headlines->count] =
            (HeadlineEntry){.at = at, .key = key, .function = function};
        headlines->slots[slot] = (uint32_t)headlines->count++;
    }
    return headlines->slots[slot];
}

SLOW_PATH static void learn_frame(Headlines *headlines, uint32_t index) {
    const Snapshot *snapshot = headlines->snapshot;
    const SnapshotFrame *frame = &snapshot->frames.rows[index];
    FrameFacts *facts = &headlines->frames[index];
    size_t inlined = 0;
    facts->role = headline_frame_role(snapshot, frame, &inlined);
    if (facts->role != ROLE_CALLER && facts->role != ROLE_INTERPRETER) {
        return;
    }
    facts->inner = number_of(headlines, frame, inlined);
    facts->function = headlines->entries[facts->inner].function;
    for (inlined++; facts->outer == 0 && headline_skip_wrappers(snapshot, frame, &inlined);
         inlined++) {
        const SnapshotSymbol *symbol = headline_symbol(snapshot, frame, inlined);
        if (symbol != NULL &&
            hash_text(0, snapshot_text(snapshot, symbol->name)) != facts->function) {
            facts->outer = number_of(headlines, frame, inlined);
        }
    }
}

FAST_PATH FrameFacts *facts_of(Headlines *headlines, uint32_t frame) {
    if (UNLIKELY(headlines->frames[frame].role == ROLE_UNKNOWN)) {
        learn_frame(headlines, frame);
    }
    return &headlines->frames[frame];
}

static inline FrameRole remembered_role(uint32_t frame, void *headlines) {
    return facts_of(headlines, frame)->role;
}

static uint32_t number_site(Headlines *headlines, const SnapshotSite *site) {
    const Snapshot *snapshot = headlines->snapshot;
    if (site->frame_count == 0) {
        return 0;
    }
    const uint32_t *stack = snapshot->stacks.rows + site->first_frame;
    HeadlineChoice choice = headline_choose(snapshot, site, remembered_role, headlines);
    if (choice.has_caller) {
        return headlines->frames[stack[choice.caller]].inner;
    }
    uint32_t wrapper = stack[choice.wrapper];
    FrameFacts *facts = &headlines->frames[wrapper];
    if (facts->inner == 0) {
        const SnapshotFrame *frame = &snapshot->frames.rows[wrapper];
        facts->inner = number_of(headlines, frame, frame->symbol_count - 1U);
    }
    return facts->inner;
}

static void file_site(Headlines *headlines, uint32_t site, uint32_t number) {
    headlines->numbers[site] = number;
    headlines->next_sites[site] = headlines->entries[number].first_site;
    headlines->entries[number].first_site = site;
}

bool headlines_open(Headlines *headlines, const Snapshot *snapshot, Arena *arena) {
    size_t most = 2 * snapshot->frames.count + 1; // a frame gives at most two
    size_t sites = snapshot->sites.count;
    unsigned slots_log2 = floor_log2(most) + 1;
    *headlines = (Headlines){
        .snapshot = snapshot,
        .arena = arena,
        .entries = arena_take(arena, most, sizeof(HeadlineEntry)),
        .count = 1,
        .numbers = arena_take(arena, 3 * sites, sizeof(uint32_t)),
        .frames = arena_take(arena, snapshot->frames.count, sizeof(FrameFacts)),
        .slots = arena_take(arena, (size_t)1 << slots_log2, sizeof(uint32_t)),
        .slots_log2 = slots_log2,
        .scratch.arena = arena,
    };
    if (headlines->entries == NULL || headlines->numbers == NULL || headlines->frames == NULL ||
        headlines->slots == NULL || !buffer_reserve(&headlines->scratch, 0)) {
        return false;
    }
    headlines->next_sites = headlines->numbers + sites;
    headlines->callers = headlines->next_sites + sites;
    for (uint32_t site = (uint32_t)sites; site-- > 1;) {
        file_site(headlines, site, number_site(headlines, &snapshot->sites.rows[site]));
    }
    return true;
}

bool headlines_open_part(Headlines *headlines, const Headlines *whole, const Snapshot *snapshot,
                         const uint32_t *same_sites, Arena *arena) {
    size_t sites = snapshot->sites.count;
    *headlines = (Headlines){.snapshot = snapshot,
                             .arena = arena,
                             .entries = arena_take(arena, whole->count, sizeof(HeadlineEntry)),
                             .count = whole->count,
                             .numbers = arena_take(arena, sites, sizeof(uint32_t)),
                             .next_sites = arena_take(arena, sites, sizeof(uint32_t))};
    for (uint32_t site = (uint32_t)sites; !arena->exhausted && site-- > 1;) {
        uint32_t number = whole->numbers[same_sites[site]];
        headlines->entries[number].at = whole->entries[number].at;
        file_site(headlines, site, number);
    }
    return !arena->exhausted;
}

static uint32_t find_caller(Headlines *headlines, uint32_t index) {
    const SnapshotSite *site = &headlines->snapshot->sites.rows[index];
    const uint32_t *stack = headlines->snapshot->stacks.rows + site->first_frame;
    uint64_t callee = headlines->entries[headlines->numbers[index]].function;
    int has_python = -1;
    for (size_t depth = 0; depth < site->frame_count; depth++) {
        const FrameFacts *facts = &headlines->frames[stack[depth]];
        if (facts->function == callee && facts->outer == 0) {
            continue; // the headline itself, or recursion
        }
        facts = facts_of(headlines, stack[depth]);
        if (facts->role == ROLE_START_UP) {
            break;
        }
        if (headline_is_caller_in(headlines->snapshot, site, facts->role, &has_python)) {
            if (facts->function != callee) {
                return facts->inner;
            }
            if (facts->outer != 0) {
                return facts->outer;
            }
        }
    }
    return 0;
}

uint32_t headlines_caller(Headlines *headlines, uint32_t site) {
    if (headlines->callers[site] == 0) {
        headlines->callers[site] = find_caller(headlines, site) + 1;
    }
    return headlines->callers[site] - 1;
}

void headlines_append(Buffer *out, const Headlines *headlines, uint32_t number) {
    append_place(out, headlines->snapshot, &headlines->entries[number].at);
}

void headlines_append_sum(Buffer *out, const Headlines *headlines, uint32_t site,
                          size_t site_count) {
    uint32_t number = headlines->numbers[site];
    if (site_count == 1 && headlines->entries[number].at.symbol == NULL) {
        headline_append(out, headlines->snapshot, &headlines->snapshot->sites.rows[site]);
    } else {
        headlines_append(out, headlines, number);
    }
}

void headlines_append_caller(Buffer *out, Headlines *headlines, uint32_t site) {
    uint32_t caller = headlines_caller(headlines, site);
    if (caller != 0) {
        headlines_append(out, headlines, caller);
    } else {
        buffer_append_text(out, "no other function");
    }
}
