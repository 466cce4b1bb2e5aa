#include "ledger/sites.h"

#include <string.h>

#include "base/numbers.h"
#include "ledger/index.h"

static Index indexes[LEDGER_TABLES];

typedef bool RowMatch(uint32_t row, const void *key);
typedef uint32_t RowMaker(const void *key);

FAST_PATH uint32_t find_or_add(LedgerTable table, uint64_t hash, RowMatch *is_match, RowMaker *make,
                               const void *key) {
    uint32_t row = index_find(&indexes[table], hash, is_match, key);
    if (row != 0) {
        return row;
    }
    lock_acquire(&ledger_lock);
    row = index_find(&indexes[table], hash, is_match, key);
    if (row == 0 && index_make_room(&indexes[table]) && (row = make(key)) != 0) {
        index_add(&indexes[table], hash, row);
    }
    lock_release(&ledger_lock);
    return row;
}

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
    return text[0] != '\0'
               ? find_or_add(TABLE_TEXT, hash_text(0, text), is_same_text, make_text, text)
               : 0;
}

void ledger_note(const char *sentence) {
    TextId text = ledger_text(sentence);
    LedgerHeader *header = ledger.header;
    lock_acquire(&ledger_lock);
    if (header->note_count < LEDGER_NOTE_LIMIT) {
        header->notes[header->note_count] = text;
        STORE_RELEASE(header->note_count, header->note_count + 1);
    }
    lock_release(&ledger_lock);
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
    return find_or_add(plain.table, hash_step(hash_step(0, first), second), is_same_row, make_row,
                       &plain);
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
    LedgerFrame row = {offset, module, frame_identity(module, offset)};
    return find_or_add_row((PlainRow){TABLE_FRAMES, &row, sizeof row, sizeof row}, module, offset);
}

uint32_t ledger_pool(const char *name, uint32_t item_size) {
    LedgerPool row = {.name = ledger_text(name), .item_size = item_size};
    return find_or_add_row(
        (PlainRow){TABLE_POOLS, &row, sizeof row, offsetof(LedgerPool, open_count)}, row.name,
        item_size);
}

static bool is_same_site(uint32_t row, const void *site_key) {
    const SiteKey *key = site_key;
    const LedgerSite *site = ledger_site_at(row);
    return site->frame_count == key->frame_count && site->call == key->call &&
           site->flags == key->flags && site->mark == key->mark && site->pool == key->pool &&
           memcmp(ledger_row(TABLE_STACKS, site->first_frame), key->frames,
                  key->frame_count * sizeof *key->frames) == 0;
}

static uint64_t site_identity(const SiteKey *key) {
    uint64_t id = hash_text(hash_step(key->call, key->flags), ledger_text_at(key->mark));
    if (key->pool != 0) {
        const LedgerPool *pool = ledger_row(TABLE_POOLS, key->pool);
        id = hash_step(hash_text(id, ledger_text_at(pool->name)), pool->item_size);
    }
    for (size_t i = 0; i < key->frame_count; i++) {
        id = hash_step(id,
                       ((const LedgerFrame *)ledger_row(TABLE_FRAMES, key->frames[i]))->identity);
    }
    return id;
}

static uint32_t make_site(const void *site_key) {
    const SiteKey *key = site_key;
    uint32_t first = ledger.counts[TABLE_SITES] < SITE_LIMIT
                         ? ledger_reserve(TABLE_STACKS, key->frame_count)
                         : 0;
    if (first == 0) {
        return 0;
    }
    memcpy(ledger_row(TABLE_STACKS, first), key->frames, key->frame_count * sizeof *key->frames);
    ledger_publish(TABLE_STACKS, first, key->frame_count);
    LedgerSite site = {.id = site_identity(key),
                       .first_frame = first,
                       .mark = key->mark,
                       .pool = key->pool,
                       .frame_count = (uint8_t)key->frame_count,
                       .call = (uint8_t)key->call,
                       .flags = (uint16_t)key->flags};
    return ledger_append(TABLE_SITES, &site, sizeof site);
}

uint64_t site_key_hash(const SiteKey *key) {
    uint64_t hash = hash_step((uint64_t)key->mark << 32 | key->pool, key->call << 8 | key->flags);
    for (size_t i = 0; i < key->frame_count; i++) {
        hash = hash_step(hash, key->frames[i]);
    }
    return hash;
}

uint32_t ledger_site(const SiteKey *key) {
    uint64_t hash = site_key_hash(key);
    uint32_t site = find_or_add(TABLE_SITES, hash, is_same_site, make_site, key);
    return site != 0 ? site : SITE_STACKLESS;
}

bool ledger_sites_start(void) {
    ledger_site(&(SiteKey){.frames = (const uint32_t[1]){0}, .flags = SITE_IS_CUT});
    return ledger.counts[TABLE_SITES] > SITE_STACKLESS;
}
