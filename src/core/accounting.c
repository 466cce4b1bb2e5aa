#include "core/accounting.h"

#include "core/items.h"
#include "core/record_extension.h"
#include "core/sampling.h"

Origin origin_find(Thread *thread, const Request *request, Caller caller) {
    Origin origin = {};
    if (UNLIKELY(--thread->until_pulse < 0)) {
        origin.sample_weight = sampling_pulse(thread);
    }
    if (is_checking()) {
        uint32_t pool = request->pool != NULL ? request->pool->label : 0;
        StackChoice choice = stack_sampling_choose(thread, request->size);
        uint32_t tally = stacks_allocation_tally(thread, pool, caller, choice);
        origin.is_guarded = tally_at(tally)->may_be_chosen && request->call != CALL_RESERVE &&
                            choice_takes(TREATMENT_GUARD, thread, tally_at(tally), request->size);
        if (origin.is_guarded && choice != STACK_WHOLE) {
            tally = stacks_allocation_tally(thread, pool, caller, STACK_WHOLE);
        }
        origin_note_tally(thread, request->call, tally);
        origin.tally = tally_at(tally);
        bool is_loaders = origin.tally->needs_care && site_is_loaders(origin.tally->site);
        origin.is_special = origin.sample_weight != 0 || is_loaders;
        if (is_loaders) {
            host_loader_allocates();
        }
    }
    return origin;
}

Record account_special_allocation(Origin origin, Record record) {
    record = extension_attach(record);
    RecordExtension *extension = extension_of(record);
    if (extension != NULL) {
        extension->weight = origin.sample_weight;
        extension->born = ledger_read_clock();
    }
    return record;
}

// Returns the record without its extension.
SLOW_PATH static Record close_extension(Block block, Record record, RecordExtension *extension) {
    if (site_is_loaders(record_site(record))) {
        stacks_note_loader_free(block.start);
    }
    *extension = *extension_of(record);
    block_set_record(block, record_with_extra(record & ~RECORD_EXTENDED, extension->serial));
    return extension_detach(record);
}

// Counts a remote free if the block is another thread's.
static Tally *own_tally(Thread *thread, Record record) {
    if (record_extra(record & ~RECORD_ALIGNMENT) == record_extra(thread->stamp)) {
        return tally_at(record_tally(record));
    }
    return tally_for_remote_free(&thread->tallies, thread->counts, record_tally(record));
}

Tally *account_find_release_tally(Thread *thread, Block block) {
    Record record = block_record(block);
    RecordExtension extension = {};
    if (UNLIKELY((record & RECORD_EXTENDED) != 0)) {
        if (extension_holds_items(record)) {
            items_note_free(thread, block);
        }
        record = close_extension(block, record, &extension);
    }
    if (UNLIKELY(record_is_inherited(record))) {
        thread->counts->other_lookups++;
        return NULL;
    }
    Tally *tally = own_tally(thread, record);
    if (extension.weight != 0) {
        uint64_t now = ledger_read_clock();
        tally_add_lifetime(tally, now - MIN(extension.born, now), extension.weight);
    }
    return tally;
}
