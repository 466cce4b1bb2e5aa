#include "core/release.h"

#include <sys/mman.h>

#include "core/errors.h"
#include "core/guard.h"
#include "core/large_quarantine.h"
#include "core/record_extension.h"
#include "core/stacks.h"
#include "heap/large.h"
#include "ledger/sites.h"

bool release_find(Thread *thread, const void *pointer, Block *block) {
    if (LIKELY(block_containing((uintptr_t)pointer, &thread->counts->second_probes, block) &&
               block->start == pointer && record_is_live(block_record(*block)))) {
        return true;
    }
    errors_report_bad_pointer(thread, pointer);
    return false;
}

// glibc would unmap such a block, so the program need not have undone its mprotect.
static void unprotect(Puddle *puddle) {
    pages_protect(puddle->extent.base, puddle->extent.size, PROT_READ | PROT_WRITE);
    puddle->large.is_protected = false;
}

void release_check(Thread *thread, Block block) {
    if (UNLIKELY(block_is_large(block) && block.puddle->large.is_protected)) {
        unprotect(block.puddle);
    }
    if (!is_checking()) {
        return;
    }
    Record record = block_record(block);
    if (UNLIKELY(record_state(record) != family_of(thread->call))) {
        errors_report_mismatch(thread, block, record);
    }
    if (active_options.walls &&
        UNLIKELY(!damage_walls_are_intact(block, block_size(block, record)))) {
        damage_inspect_walls(block, &errors_inspection);
    }
}

// Returns the record without its extension.
SLOW_PATH static Record close_extension(Block block, Record record, RecordExtension *extension) {
    if ((ledger_site_at(record_site(record))->flags & SITE_IS_LOADERS) != 0) {
        stacks_note_loader_free(block.start);
    }
    *extension = *extension_of(record);
    block_set_record(block, record_with_extra(record & ~RECORD_EXTENDED, extension->serial));
    return extension_detach(record);
}

Tally *release_own_tally(Thread *thread, Record record) {
    if (record_extra(record) == record_extra(thread->stamp)) {
        return tally_at(record_tally(record));
    }
    Tally *tally = tally_for_site(&thread->tallies, record_site(record));
    tally = tally != NULL ? tally : thread->stackless;
    tally->remote_frees++;
    thread->counts->remote_frees++;
    return tally;
}

void release_count(Thread *thread, Block block) {
    Record record = block_record(block);
    size_t size = block_size(block, record);
    counts_settle_if_due(thread->counts);
    if (!is_checking()) {
        counts_add_free(thread->counts, size);
        return;
    }
    RecordExtension extension = {0};
    if (UNLIKELY((record & RECORD_EXTENDED) != 0)) {
        record = close_extension(block, record, &extension);
    }
    if (UNLIKELY(record_is_inherited(record))) {
        thread->counts->other_lookups++;
        return;
    }
    Tally *tally = release_own_tally(thread, record);
    tally_add_free(tally, thread->counts, size);
    tally->temporary += thread->last_block == block.start;
    if (extension.weight != 0) {
        uint64_t now = ledger_read_clock();
        tally_add_lifetime(tally, now - MIN(extension.born, now), extension.weight);
    }
}

static void leave_quarantine(Quarantined held, void *thread) {
    cache_put(&((Thread *)thread)->cache, held.bin, (Slot){held.block, held.record});
}

static void dispose_of_large(Block block, Record freed) {
    Puddle *puddle = block.puddle;
    if (puddle->large.is_guarded) {
        block_set_record(block, freed);
        guard_retire(puddle);
        return;
    }
    bool is_held = active_options.quarantine != 0;
    bool may_hollow = is_held && active_options.fill_freed && puddle->extent.basin == NULL;
    // Pages that the system will get back need no fill, and many pages should not wait unused.
    if (may_hollow && !extent_is_worth_keeping(puddle->extent)) {
        large_hollow(puddle, false);
    }
    if (!puddle->large.is_hollow) {
        puddle->large.resident = paint_freed(block, puddle->large.size);
    }
    if (may_hollow && !puddle->large.is_hollow &&
        puddle->large.resident > active_options.quarantine) {
        large_hollow(puddle, true);
    }
    block_set_record(block, freed);
    if (is_held) {
        large_quarantine_add(puddle);
    } else {
        large_quarantine_destroy(puddle);
    }
}

void release_dispose(Thread *thread, Block block, uint32_t site) {
    Puddle *puddle = block.puddle;
    if (!is_checking()) {
        block_set_record(block, record_of_state(SLOT_FREED));
        if (block_is_large(block)) {
            large_quarantine_destroy(puddle);
        } else {
            cache_put(&thread->cache, puddle->bin, (Slot){block.start, block.record});
        }
        return;
    }
    Record freed = record_once_freed(block_record(block), site);
    block_set_record(block, record_of_state(SLOT_BUSY));
    if (block_is_large(block)) {
        dispose_of_large(block, freed);
        return;
    }
    paint_freed(block, puddle->capacity);
    block_set_record(block, freed);
    Quarantined held = {block.start, block.record, puddle->bin, puddle->stride};
    if (active_options.quarantine != 0) {
        quarantine_hold(&thread->quarantine, held, leave_quarantine, thread);
    } else {
        leave_quarantine(held, thread);
    }
}

void release_quarantine(Thread *thread) {
    if (is_checking()) {
        quarantine_drain(&thread->quarantine, leave_quarantine, thread);
    }
}

FAST_PATH void release(Thread *thread, void *pointer, uint32_t site) {
    Block block;
    if (release_find(thread, pointer, &block)) {
        release_check(thread, block);
        release_count(thread, block);
        release_dispose(thread, block, site);
    }
}

void release_block(void *pointer, Call call, Caller caller) {
    Thread *thread = thread_enter(call);
    if (thread != NULL) {
        release(thread, pointer, release_site(thread, caller));
        thread_leave(thread);
    }
}

void release_block_at(void *pointer, Call call, uint32_t site) {
    release(thread_enter(call), pointer, site);
}
