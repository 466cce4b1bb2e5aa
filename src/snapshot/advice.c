#include "snapshot/advice.h"

#include "base/numbers.h"
#include "snapshot/figures.h"
#include "snapshot/headline.h"
#include "snapshot/measure.h"
#include "snapshot/wrappers.h"

// Savings are compared in calls. These rates only decide the order; what is shown was counted,
// or says "about".
#define COPIED_BYTES_PER_CALL 256
#define HELD_BYTES_PER_CALL 8
#define LEAST_WORTH 1000

// Reserving would save little where there are fewer steps for each block.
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

// A block that doubles from `smallest` asks for smallest * (2^steps - 1) bytes in all. Returns the
// most steps that the site's mean size allows.
static unsigned doubling_steps(const SnapshotSite *site) {
    unsigned most = floor_log2(site->largest / site->smallest) + 1;
    unsigned steps = 1;
    for (uint64_t size = site->smallest, total = size; steps < most; steps++) {
        size *= 2;
        total += size;
        if (total / (steps + 1) > site->allocated / site->allocations) {
            break;
        }
    }
    return steps;
}

// Where no name tells, the counts must be just those of containers that all doubled to one size.
static bool has_counts_of_doubling(const SnapshotSite *site, unsigned steps) {
    uint64_t containers = site->allocations / steps;
    return site->allocations % steps == 0 && site->largest == site->smallest << (steps - 1) &&
           site->allocated == containers * (2 * site->largest - site->smallest) &&
           site->live.blocks + site->temporary <= containers;
}

static bool is_in_container_growth(const Snapshot *snapshot, const SnapshotSite *site) {
    size_t depth_limit = MIN(headline_find(snapshot, site).depth + 1, site->frame_count);
    for (size_t depth = 0; depth < depth_limit; depth++) {
        const SnapshotFrame *frame = snapshot_frame(snapshot, site, depth);
        for (size_t i = 0; i < frame->symbol_count; i++) {
            TextId name = snapshot->symbols.rows[frame->first_symbol + i].name;
            if (wrapper_grows_container(snapshot_text(snapshot, name))) {
                return true;
            }
        }
    }
    return false;
}

// How many blocks each container allocated on average; 0 if the site is not a container's growth.
static unsigned container_steps(const Snapshot *snapshot, const SnapshotSite *site) {
    if (site->grows != 0 || site->smallest == 0 || site->largest / 4 < site->smallest) {
        return 0;
    }
    unsigned steps = doubling_steps(site);
    return steps >= LEAST_STEPS_PER_BLOCK && site->allocations >= steps &&
                   (has_counts_of_doubling(site, steps) || is_in_container_growth(snapshot, site))
               ? steps
               : 0;
}

static void add_site(Advice sums[ADVICE_KINDS], const SnapshotSite *site, Advice more) {
    Advice *sum = &sums[more.kind];
    if (sum->site_count++ == 0 || worth(&more) > sum->site_worth) {
        sum->site = more.site;
        sum->site_worth = worth(&more);
    }
    sum->kind = more.kind;
    sum->blocks += more.blocks;
    sum->smallest = sum->site_count > 1 ? MIN(sum->smallest, site->smallest) : site->smallest;
    sum->largest = MAX(sum->largest, site->largest);
    sum->calls_saved += more.calls_saved;
    sum->copies_saved += more.copies_saved;
    sum->bytes_saved += more.bytes_saved;
}

// The site's blocks come from a named pool, are the items of one that the program manages itself,
// or are objects that CPython pools when it runs alone.
static bool is_pooled(const Snapshot *snapshot, const SnapshotSite *site) {
    return site->pool != 0 || site->call == CALL_ITEM_ADD || site->call == CALL_CLIENT_REQUEST ||
           (site->frame_count != 0 &&
            headline_is_interpreters(snapshot, snapshot_frame(snapshot, site, 0)));
}

static void consider_site(Advice sums[ADVICE_KINDS], const Snapshot *snapshot, uint32_t index) {
    const SnapshotSite *site = &snapshot->sites.rows[index];
    if (site->allocations == 0) {
        return;
    }
    unsigned steps = container_steps(snapshot, site);
    if (site->grows / LEAST_STEPS_PER_BLOCK >= MAX(site->grown_blocks, 1)) {
        add_site(sums, site,
                 (Advice){ADVICE_RESERVE, index, .blocks = MAX(site->grown_blocks, 1),
                          .calls_saved = site->grows, .copies_saved = site->copied});
    } else if (steps != 0) {
        uint64_t containers = site->allocations / steps;
        add_site(sums, site,
                 (Advice){ADVICE_PRESIZE, index, .blocks = containers,
                          .calls_saved = site->allocations - containers,
                          .copies_saved = site->allocated / 2});
    } else if (site->temporary != UNMEASURED && site->temporary > site->allocations / 2) {
        add_site(sums, site,
                 (Advice){ADVICE_REUSE, index, .blocks = site->temporary,
                          .calls_saved = site->temporary - (sums[ADVICE_REUSE].site_count == 0)});
    }
    // Lost blocks want freeing, not pooling.
    if (site->smallest == site->largest && site->largest <= POOLED_SIZE_LIMIT &&
        site->live.blocks != 0 && measure_of_site(site, MEASURE_LOST) == 0 &&
        !is_pooled(snapshot, site)) {
        uint64_t waste = glibc_footprint(site->largest) - site->largest;
        add_site(sums, site,
                 (Advice){ADVICE_POOL, index, .blocks = site->live.blocks,
                          .bytes_saved = site->live.blocks * waste});
    }
}

static Advice best_for_headline(const Headlines *headlines, uint32_t number) {
    Advice sums[ADVICE_KINDS] = {0};
    EACH_SITE_OF_HEADLINE(site, headlines, number) {
        consider_site(sums, headlines->snapshot, site);
    }
    if (sums[ADVICE_POOL].blocks < LEAST_WORTH) {
        sums[ADVICE_POOL] = (Advice){0};
    }
    const Advice *best = sums;
    for (const Advice *option = sums + 1; option < sums + ADVICE_KINDS; option++) {
        best = worth(option) > worth(best) ? option : best;
    }
    return *best;
}

size_t advice_find(const Headlines *headlines, Advice advice[ADVICE_LIMIT]) {
    size_t count = 0;
    bool has_sites = measure_missing_reason(headlines->snapshot, MEASURE_CALLS) == NULL;
    for (uint32_t number = 1; has_sites && number < headlines->count; number++) {
        Advice best = best_for_headline(headlines, number);
        if (worth(&best) < LEAST_WORTH ||
            (count == ADVICE_LIMIT && worth(&best) <= worth(&advice[count - 1]))) {
            continue;
        }
        size_t place = MIN(count, ADVICE_LIMIT - 1);
        for (; place > 0 && worth(&advice[place - 1]) < worth(&best); place--) {
            advice[place] = advice[place - 1];
        }
        advice[place] = best;
        count = MIN(count + 1, ADVICE_LIMIT);
    }
    return count;
}

const char *advice_kind_name(AdviceKind kind) {
    static const char names[ADVICE_KINDS][sizeof "reserve"] = {"reserve", "reserve", "reuse",
                                                               "pool"};
    return names[kind];
}

static void append_reserve(Buffer *out, const Advice *advice) {
    Figure steps = figure_count(advice->calls_saved);
    Figure largest = figure_size(advice->largest);
    if (advice->kind == ADVICE_PRESIZE) {
        buffer_format(
            out, "a container grows to %s%s by allocating, copying and freeing: reserve its size",
            advice->blocks > 1 ? "as much as " : "", largest.text);
    } else if (advice->blocks > 1) {
        buffer_format(out, "%s blocks grown %s times in all, to as much as %s: reserve their size",
                      figure_count(advice->blocks).text, steps.text, largest.text);
    } else {
        buffer_format(out, "grown %s times to %s: reserve it", steps.text, largest.text);
    }
    buffer_format(out, " (saves %s%s", advice->kind == ADVICE_PRESIZE ? "about " : "",
                  figure_counted(advice->calls_saved, "call").text);
    if (advice->copies_saved != 0) {
        buffer_format(out, " and %s of copying", figure_size(advice->copies_saved).text);
    }
    buffer_append_text(out, ")");
}

void advice_append(Buffer *out, const Advice *advice) {
    const char *bound = advice->smallest != advice->largest ? "up to " : "";
    if (advice->kind == ADVICE_REUSE) {
        buffer_format(out, "%s temporaries of %s%s: reuse one (saves %s allocations and frees)",
                      figure_count(advice->blocks).text, bound, figure_bytes(advice->largest).text,
                      figure_count(advice->calls_saved).text);
    } else if (advice->kind == ADVICE_POOL) {
        buffer_format(out,
                      "%s live blocks of %s%s each: pool them (saves the %s that glibc would spend "
                      "on headers and rounding)",
                      figure_count(advice->blocks).text, bound, figure_bytes(advice->largest).text,
                      figure_size(advice->bytes_saved).text);
    } else {
        append_reserve(out, advice);
    }
}
