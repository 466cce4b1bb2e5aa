#include "core/sampling.h"

#include "core/block.h"
#include "ledger/timeline.h"

#define WIDEST_GAP 2048

// A thread that suddenly slows down must not be long in noticing that a snapshot is due.
#define WIDEST_GAP_WITH_SNAPSHOTS 32

// Samples further apart than this bring the next ones closer.
#define SLOW_PACE MILLISECOND

uint32_t sampling_take(Thread *thread) {
    uint64_t now = ledger_read_clock();
    uint32_t gap = thread->sample_gap;
    gap = now - thread->sampled_at > SLOW_PACE ? gap / 2 + 1 : gap + gap / 8 + 1;
    bool has_snapshots = active_options.snapshot_interval + active_options.snapshot_growth != 0;
    // Fast mode counts only the calls that leave its fast path.
    gap = MIN(gap, has_snapshots || !is_checking() ? WIDEST_GAP_WITH_SNAPSHOTS : WIDEST_GAP);

    // At random, or a loop's period could hide some of its sites for good.
    thread->random = hash_step(thread->random, 1);
    uint32_t weight = thread->sample_weight;
    thread->until_sample = (int32_t)((thread->random >> 32) % gap);
    thread->sample_weight = (uint32_t)thread->until_sample + 1;
    thread->sample_gap = gap;
    thread->sampled_at = now;

    trail_cache_age(&thread->allocation_trails, weight);
    trail_cache_age(&thread->release_trails, weight);
    timeline_advance(now);
    host_pulse(now);
    return weight;
}
