#include "ledger/sites.h"

#include <string.h>

#include "base/numbers.h"
#include "ledger/index.h"
#include "ledger/packed_stack.h"

#define RECENT_TAILS_LOG2 10
#define SHORTEST_TAIL 3 // frames; a jump to fewer saves nothing

// The outer frames of a stack that was stored lately, and where they begin.
typedef struct {
    uint64_t hash;
    uint32_t place;
} Tail;

static Index indexes[LEDGER_TABLES];
static Tail recent_tails[1 << RECENT_TAILS_LOG2];
static uint32_t first_own_site;
static uint32_t first_own_stack;

static bool is_same_text(uint32_t row, const void *key) {
    return strncmp(ledger_text_at(row), key, LEDGER_TEXT_LIMIT) == 0;
}

static uint32_t make_text(const void *key) {
    size_t length = strnlen(key, LEDGER_TEXT_LIMIT);
    uint32_t row = ledger_reserve(TABLE_TEXT, length + 1);
    if (row != 0) {
        memcpy(ledger_row(TABLE_TEXT, row), key, length);
        ledger_publish(TABLE_TEXT, row, length + 1);
    }
    return row;
}

TextId ledger_text(const char *text) {
    return text[0] != '\0' ? index_find_or_add(&indexes[TABLE_TEXT], hash_text(0, text),
                                               is_same_text, make_text, text)
                           : 0;
}

void ledger_note(const char *sentence) {
    ledger_add_note(ledger_text(sentence), false);
}

void ledger_note_with_forks(const char *sentence) {
    ledger_add_note(ledger_text(sentence), true);
}

// A row of which the first `key_size` bytes tell it from the others.
typedef struct {
    LedgerTable table;
    const void *row;
    size_t size;
    size_t key_size;
} PlainRow;

static bool is_same_row(uint32_t row, const void *key) {
    const PlainRow *plain = key;
    return memcmp(ledger_row(plain->table, row), plain->row, plain->key_size) == 0;
}

static uint32_t make_row(const void *key) {
    const PlainRow *plain = key;
    return ledger_append(plain->table, plain->row, plain->size);
}

static uint32_t find_or_add_row(PlainRow plain, uint64_t first, uint64_t second) {
    return index_find_or_add(&indexes[plain.table], hash_step(hash_step(0, first), second),
                             is_same_row, make_row, &plain);
}

uint32_t ledger_module(const char *path, const char *build_id) {
    ModuleRow row = {ledger_text(path), ledger_text(build_id)};
    return find_or_add_row((PlainRow){TABLE_MODULES, &row, sizeof row, sizeof row}, row.path,
                           row.build_id);
}

// An address outside every module differs from run to run, so it has no identity.
static uint32_t frame_identity(uint32_t module, uint64_t offset) {
    if (module == 0) {
        return 0;
    }
    const ModuleRow *row = ledger_row(TABLE_MODULES, module);
    const char *name = ledger_text_at(row->build_id != 0 ? row->build_id : row->path);
    return (uint32_t)(hash_step(hash_text(0, name), offset) >> 32);
}

uint32_t ledger_frame(uint32_t module, uint64_t offset) {
    LedgerFrame row = {.offset = offset,
                       .module_or_line = module & LEDGER_LINE_LIMIT,
                       .identity = frame_identity(module, offset)};
    return find_or_add_row((PlainRow){TABLE_FRAMES, &row, sizeof row, sizeof row}, module, offset);
}

uint32_t ledger_named_frame(FrameKind kind, const char *function, const char *file, uint32_t line) {
    uint64_t identity = hash_step(hash_text(hash_text(kind, function), file), line);
    LedgerFrame row = {.function = ledger_text(function),
                       .file = ledger_text(file),
                       .module_or_line = (line <= LEDGER_LINE_LIMIT ? line : 0) & LEDGER_LINE_LIMIT,
                       .kind = kind & 0xFU,
                       .identity = (uint32_t)(identity >> 32)};
    PlainRow plain = {TABLE_FRAMES, &row, sizeof row, sizeof row};
    return row.function != 0 ? find_or_add_row(plain, row.offset, line) : 0;
}

uint32_t ledger_pool(const char *name, uint32_t item_size) {
    LedgerPool row = {.name = ledger_text(name), .item_size = item_size};
    return find_or_add_row(
        (PlainRow){TABLE_POOLS, &row, sizeof row, offsetof(LedgerPool, open_count)}, row.name,
        item_size);
}

// Packs the frames as far as the first that begins a recent stack's tail. With the lock held.
static uint32_t add_stack(const SiteKey *key) {
    static uint64_t tail_hashes[DEPTH_LIMIT];
    size_t count = key->frame_count;
    uint32_t first = ledger_reserve(TABLE_STACKS, packed_stack_size_limit(count));
    if (first == 0) {
        return 0;
    }
    uint64_t hash = 0;
    for (size_t i = count; i-- > 0;) {
        tail_hashes[i] = hash = hash_step(hash, key->frames[i]);
    }
    uint8_t *start = ledger_row(TABLE_STACKS, first);
    uint8_t *to = pack_stack_head(start, count, key->mark, key->pool);
    for (size_t i = 0; i < count; i++) {
        if (i + SHORTEST_TAIL <= count) {
            uint32_t place = first + (uint32_t)(to - start);
            Tail *tail = &recent_tails[tail_hashes[i] >> (64 - RECENT_TAILS_LOG2)];
            if (tail->hash == tail_hashes[i] && tail->place > first_own_stack) {
                to = pack_jump_back(to, place - tail->place);
                break;
            }
            *tail = (Tail){tail_hashes[i], place};
        }
        to = pack_frame(to, key->frames[i]);
    }
    ledger_publish(TABLE_STACKS, first, (size_t)(to - start));
    return first;
}

typedef struct {
    const SiteKey *key;
    uint32_t check;
    const ThreadTallies *allocator;
    bool is_stackless;
} SiteQuery;

static bool is_same_site(uint32_t row, const void *query) {
    return ledger_site_at(row)->check == ((const SiteQuery *)query)->check;
}

static uint32_t make_site(const void *site_query) {
    const SiteQuery *query = site_query;
    const SiteKey *key = query->key;
    uint32_t stack = ledger_has_room_for(TABLE_SITES, query->is_stackless) ? add_stack(key) : 0;
    uint32_t site = stack != 0 ? ledger_reserve(TABLE_SITES, 1) : 0;
    if (site == 0) {
        return 0;
    }
    LedgerSite *row = ledger_site_at(site);
    *row = (LedgerSite){.check = query->check,
                        .stack = stack,
                        .call = key->call & SITE_CALL_MASK,
                        .flags = key->flags & SITE_FLAGS_MASK};
    ledger_publish(TABLE_SITES, site, 1);
    if (query->allocator != NULL) {
        row->first_tally = tally_add_first(query->allocator, site) & (LEDGER_ROW_LIMIT - 1);
    }
    return site;
}

// Two frames go in at each step, which halves the chain of multiplications.
static uint64_t hash_of_site(const SiteKey *key) {
    uint64_t hash = hash_step(hash_step(0, (uint64_t)key->mark << 32 | key->pool),
                              key->frame_count << 16 | key->call << 8 | key->flags);
    size_t i = 0;
    for (; i + 2 <= key->frame_count; i += 2) {
        uint64_t pair;
        memcpy(&pair, &key->frames[i], sizeof pair);
        hash = hash_step(hash, pair);
    }
    return hash_step(hash, i < key->frame_count ? key->frames[i] : 0);
}

static uint32_t find_or_add_site(SiteQuery query) {
    uint64_t hash = hash_of_site(query.key);
    query.check = (uint32_t)hash;
    return index_find_or_add(&indexes[TABLE_SITES], hash, is_same_site, make_site, &query);
}

uint32_t ledger_site(const SiteKey *key, const ThreadTallies *allocator) {
    uint32_t site = find_or_add_site((SiteQuery){.key = key, .allocator = allocator});
    return site != 0 ? site : ledger.header->stackless_site;
}

uint32_t ledger_own_site(uint32_t site) {
    if (site == 0 || site >= first_own_site) {
        return site;
    }
    const LedgerSite *row = ledger_site_at(site);
    PackedStack stack = packed_stack_open(&ledger, row);
    uint32_t frames[DEPTH_LIMIT];
    for (size_t i = 0; i < stack.frame_count; i++) {
        frames[i] = packed_stack_next_frame(&stack);
    }
    return ledger_site(
        &(SiteKey){frames, stack.frame_count, row->call, row->flags, stack.mark, stack.pool}, NULL);
}

uint64_t ledger_site_id(uint32_t site) {
    const LedgerSite *row = ledger_site_at(site);
    PackedStack stack = packed_stack_open(&ledger, row);
    const LedgerPool *pool = stack.pool != 0 ? ledger_row(TABLE_POOLS, stack.pool) : NULL;
    uint64_t id = site_id_before_frames(row->call, row->flags, ledger_text_at(stack.mark),
                                        pool != NULL ? ledger_text_at(pool->name) : NULL,
                                        pool != NULL ? pool->item_size : 0);
    for (size_t i = 0; i < stack.frame_count; i++) {
        const LedgerFrame *frame = ledger_row(TABLE_FRAMES, packed_stack_next_frame(&stack));
        id = hash_step(id, frame->identity);
    }
    return id;
}

uint32_t ledger_innermost_frame(uint32_t site) {
    PackedStack stack = packed_stack_open(&ledger, ledger_site_at(site));
    return stack.frame_count != 0 ? packed_stack_next_frame(&stack) : 0;
}

bool ledger_sites_start(void) {
    indexes[TABLE_SITES] = (Index){0};
    first_own_site = ledger.counts[TABLE_SITES];
    first_own_stack = ledger.counts[TABLE_STACKS];
    uint32_t site = find_or_add_site(
        (SiteQuery){.key = &(SiteKey){.flags = SITE_IS_CUT}, .is_stackless = true});
    if (site != 0) {
        ledger.header->stackless_site = site;
    }
    return site != 0;
}

void ledger_sites_stop(void) {
    index_give_up(&indexes[TABLE_SITES]);
}
