#include "snapshot/gains.h"

#include "snapshot/measure.h"

// Any program's heap rises while it starts up, so a shorter run shows nothing.
#define SHORTEST_RUN SECOND
#define SHORTEST_RISE_ONE_IN 5       // of the time up to its end
#define SHORTEST_JOINT_RISE_ONE_IN 8 // only the last quarter of one is seen
#define LEAST_STEPS 8

bool gain_may_have_ended_with_python(const Snapshot *snapshot, const SnapshotSite *site) {
    const SnapshotProcess *process = &snapshot->process;
    return site->live.bytes < site->at_peak / 2 &&
           process->peak_time >= process->duration - process->duration / 4 &&
           headline_has_python(snapshot, site);
}

Amount gain_holding(const Snapshot *snapshot, const SnapshotSite *site) {
    if (!gain_may_have_ended_with_python(snapshot, site)) {
        return site_holding(site);
    }
    uint64_t mean_size = MAX(site->allocated / MAX(site->allocations, 1), 1);
    return (Amount){site->at_peak, MAX(site->at_peak / mean_size, 1)};
}

static bool has_fallen(const Snapshot *snapshot, const SnapshotSite *site) {
    return site->live.bytes < site->at_peak / 2 &&
           !(snapshot->process.ending == ENDING_EXIT &&
             gain_may_have_ended_with_python(snapshot, site));
}

Gain gain_of_site(const Snapshot *snapshot, const SnapshotSite *site) {
    uint64_t duration = snapshot->process.duration;
    if ((site->rose_at | site->rising_time) == 0 || duration < SHORTEST_RUN ||
        has_fallen(snapshot, site)) {
        return (Gain){0};
    }
    // Version 1 knew only for how much of the whole run a site had risen.
    bool is_dated = site->rose_at != 0;
    uint64_t until = is_dated ? site->rose_at : duration;
    Gain gain = {is_dated ? site->gained : site->live.bytes, until - MIN(site->rising_time, until),
                 until};
    return (is_dated ? until : site->rising_time) >= duration / 2 ? gain : (Gain){0};
}

static bool is_long(Gain gain) {
    return gain.until - gain.since >= gain.until / SHORTEST_RISE_ONE_IN;
}

static uint64_t heap_size_at(const Snapshot *snapshot, uint64_t time) {
    uint64_t size = 0;
    for (size_t i = 0; i < snapshot->timeline.count && snapshot->timeline.rows[i].time <= time;
         i++) {
        size = snapshot->timeline.rows[i].live;
    }
    return size;
}

static Gain gain_of_headline(const Headlines *headlines, uint32_t number) {
    const Snapshot *snapshot = headlines->snapshot;
    Gain sum = {.since = UINT64_MAX};
    uint64_t steps = 0;
    size_t site_count = 0;
    bool has_long_rise = false;
    EACH_SITE_OF_HEADLINE(index, headlines, number) {
        const SnapshotSite *site = &snapshot->sites.rows[index];
        Gain gain = gain_of_site(snapshot, site);
        if (gain.bytes != 0) {
            sum = (Gain){sum.bytes + gain.bytes, MIN(sum.since, gain.since),
                         MAX(sum.until, gain.until)};
            steps += gain_holding(snapshot, site).blocks + site->grows + site->mappings.remaps;
            site_count++;
            has_long_rise |= is_long(gain);
        }
    }
    // Many stacks that each rise once may only be taking over from others, unless the heap grew
    // too.
    bool has_many_rises =
        site_count >= LEAST_STEPS &&
        sum.until - sum.since >= sum.until / SHORTEST_JOINT_RISE_ONE_IN &&
        snapshot->process.live.bytes >= heap_size_at(snapshot, sum.since) + sum.bytes / 2;
    return steps >= LEAST_STEPS && (has_long_rise || has_many_rises) ? sum : (Gain){0};
}

Gain *gains_find(const Headlines *headlines) {
    Gain *gains = arena_take(headlines->arena, headlines->count, sizeof *gains);
    bool is_worth_a_look = gains != NULL && headlines->snapshot->process.duration >= SHORTEST_RUN;
    for (uint32_t number = 0; is_worth_a_look && number < headlines->count; number++) {
        gains[number] = gain_of_headline(headlines, number);
    }
    return gains;
}
