#include "snapshot/advice.h"

#include "base/numbers.h"
#include "snapshot/figures.h"
#include "snapshot/measure.h"

// Savings are compared in calls. These rates only decide the order; what is shown was counted.
#define COPIED_BYTES_PER_CALL 256
#define HELD_BYTES_PER_CALL 8
#define LEAST_WORTH 1000

// Fewer steps for each block are what doubling gives, which is already the cure.
#define LEAST_STEPS_PER_BLOCK 3
#define POOLED_SIZE_LIMIT 256

static uint64_t worth(const Advice *advice) {
    return advice->calls_saved + advice->copies_saved / COPIED_BYTES_PER_CALL +
           advice->bytes_saved / HELD_BYTES_PER_CALL;
}

// What glibc spends on a block: a header word, rounding to 16, and 32 at least.
static uint64_t glibc_footprint(uint64_t size) {
    return MAX(round_up(size + sizeof(size_t), 16), 32);
}

static Advice best_for_site(const SnapshotSite *site, uint32_t index) {
    Advice options[ADVICE_KINDS] = {
        {.kind = ADVICE_RESERVE, .site = index},
        {.kind = ADVICE_REUSE, .site = index},
        {.kind = ADVICE_POOL, .site = index},
    };
    if (site->grows / LEAST_STEPS_PER_BLOCK >= MAX(site->grown_blocks, 1)) {
        options[ADVICE_RESERVE].calls_saved = site->grows;
        options[ADVICE_RESERVE].copies_saved = site->copied;
    } else if (site->temporary != UNMEASURED && site->temporary > site->allocations / 2) {
        options[ADVICE_REUSE].calls_saved = site->temporary - 1;
    }
    // Lost blocks want freeing, not pooling.
    if (site->smallest == site->largest && site->largest <= POOLED_SIZE_LIMIT && site->pool == 0 &&
        site->live.blocks >= LEAST_WORTH && measure_of_site(site, MEASURE_LOST) == 0) {
        uint64_t waste = glibc_footprint(site->largest) - site->largest;
        options[ADVICE_POOL].bytes_saved = site->live.blocks * waste;
    }
    const Advice *best = options;
    for (const Advice *option = options + 1; option < options + ADVICE_KINDS; option++) {
        best = worth(option) > worth(best) ? option : best;
    }
    return *best;
}

size_t advice_consider(const Snapshot *snapshot, uint32_t site, Advice advice[ADVICE_LIMIT],
                       size_t count) {
    const SnapshotSite *row = &snapshot->sites.rows[site];
    if (row->frame_count == 0 || (row->allocations < LEAST_WORTH && row->grows == 0)) {
        return count;
    }
    Advice best = best_for_site(row, site);
    if (worth(&best) < LEAST_WORTH ||
        (count == ADVICE_LIMIT && worth(&best) <= worth(&advice[count - 1]))) {
        return count;
    }
    size_t place = MIN(count, ADVICE_LIMIT - 1);
    for (; place > 0 && worth(&advice[place - 1]) < worth(&best); place--) {
        advice[place] = advice[place - 1];
    }
    advice[place] = best;
    return MIN(count + 1, ADVICE_LIMIT);
}

size_t advice_find(const Snapshot *snapshot, Advice advice[ADVICE_LIMIT]) {
    size_t count = 0;
    if (measure_missing_reason(snapshot, MEASURE_CALLS) == NULL) {
        for (uint32_t site = 1; site < snapshot->sites.count; site++) {
            count = advice_consider(snapshot, site, advice, count);
        }
    }
    return count;
}

const char *advice_kind_name(AdviceKind kind) {
    static const char names[ADVICE_KINDS][sizeof "reserve"] = {"reserve", "reuse", "pool"};
    return names[kind];
}

static void append_reserve(Buffer *out, const SnapshotSite *site, const Advice *advice) {
    if (site->grown_blocks > 1) {
        buffer_format(out, "%s blocks grown %s times in all, to as much as %s: reserve their size",
                      figure_count(site->grown_blocks).text, figure_count(site->grows).text,
                      figure_size(site->largest).text);
    } else {
        buffer_format(out, "grown %s times to %s: reserve it", figure_count(site->grows).text,
                      figure_size(site->largest).text);
    }
    buffer_format(out, " (saves %s", figure_counted(advice->calls_saved, "call").text);
    if (advice->copies_saved != 0) {
        buffer_format(out, " and %s of copying", figure_size(advice->copies_saved).text);
    }
    buffer_append_text(out, ")");
}

void advice_append(Buffer *out, const Snapshot *snapshot, const Advice *advice) {
    const SnapshotSite *site = &snapshot->sites.rows[advice->site];
    if (advice->kind == ADVICE_RESERVE) {
        append_reserve(out, site, advice);
    } else if (advice->kind == ADVICE_REUSE) {
        buffer_format(out, "%s temporaries of %s%s: reuse one (saves %s allocations and frees)",
                      figure_count(site->temporary).text,
                      site->smallest != site->largest ? "up to " : "",
                      figure_bytes(site->largest).text, figure_count(advice->calls_saved).text);
    } else {
        buffer_format(out,
                      "%s live blocks of %s each: pool them (saves the %s that glibc would spend "
                      "on headers and rounding)",
                      figure_count(site->live.blocks).text, figure_bytes(site->largest).text,
                      figure_size(advice->bytes_saved).text);
    }
}
