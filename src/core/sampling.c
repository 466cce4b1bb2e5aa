#include "core/sampling.h"

#include "core/policy.h"
#include "ledger/timeline.h"

#define WIDEST_GAP 2048

// Fast mode counts only the calls that leave its quick instances.
#define WIDEST_GAP_IN_FAST_MODE 32

// A thread that suddenly slows down must not be long in noticing that a snapshot is due.
#define PULSE_GAP_WITH_INTERVAL 32

// Samples further apart than this bring the next ones closer.
#define SLOW_PACE MILLISECOND

static uint32_t take_sample(Thread *thread, uint64_t now) {
    uint32_t gap = thread->sample_gap;
    gap = now - thread->sampled_at > SLOW_PACE ? gap / 2 + 1 : gap + gap / 8 + 1;
    gap = MIN(gap, is_checking() ? WIDEST_GAP : WIDEST_GAP_IN_FAST_MODE);

    // At random, or a loop's period could hide some of its sites for good.
    thread->random = hash_step(thread->random, 1);
    uint32_t weight = thread->sample_weight;
    thread->sample_weight = thread->pulse_to_sample = (uint32_t)(thread->random >> 32) % gap + 1;
    thread->sample_gap = gap;
    thread->sampled_at = now;

    trail_cache_age(&thread->allocation_trails, weight);
    trail_cache_age(&thread->release_trails, weight);
    return weight;
}

uint32_t sampling_pulse(Thread *thread) {
    uint64_t now = ledger_read_clock();
    uint32_t weight = thread->pulse_to_sample == 0 ? take_sample(thread, now) : 0;
    uint32_t gap =
        MIN(thread->pulse_to_sample,
            active_options.snapshot_interval != 0 ? PULSE_GAP_WITH_INTERVAL : WIDEST_GAP);
    thread->pulse_to_sample -= gap;
    thread->until_pulse = (int32_t)gap - 1;
    timeline_advance(now);
    host_pulse(now);
    return weight;
}

void sampling_note_growth(Thread *thread) {
    timeline_advance(ledger_read_clock());
    if (active_options.snapshot_growth != 0 && thread->until_pulse > 0) {
        thread->pulse_to_sample += (uint32_t)thread->until_pulse;
        thread->until_pulse = 0;
    }
}
