#include "text/heap.h"

#include "base/numbers.h"
#include "snapshot/memory_parts.h"
#include "snapshot/shortlist.h"

#define USUAL_POOL_LIMIT 32

// In a small heap, most classes hold a block or two.
#define SMALL_HEAP MIB
#define SMALL_HEAP_CLASS_LIMIT 6

static uint64_t or_zero(uint64_t figure) {
    return figure != UNMEASURED ? figure : 0;
}

static Figure occupancy(const SnapshotPool *pool) {
    if (pool->live.blocks == UNMEASURED || pool->slots == UNMEASURED) {
        return figure_count(UNMEASURED);
    }
    return pool->slots != 0 ? figure_share(pool->live.blocks, pool->slots) : (Figure){"-"};
}

static void put_pool(Page *page, const SnapshotPool *pool, bool with_calls) {
    PAGE_CELLS(page, pool->item_size != 0 ? figure_count(pool->item_size).text : "large");
    if (with_calls) {
        PAGE_CELLS(page, figure_count(pool->allocations).text);
    }
    PAGE_CELLS(page, figure_count(pool->live.blocks).text, figure_size(pool->live.bytes).text,
               figure_count(pool->puddles).text, occupancy(pool).text);
    if (pool->name != 0) {
        page_put(page, "  ");
        page_put_text(page, pool->name);
    }
    page_put(page, pool->is_destroyed ? " (destroyed)\n" : "\n");
}

// Keeps those that hold most, and lists size classes by size, named pools in the table's order.
static Shortlist choose_pools(Page *page, bool named, bool *with_calls) {
    const Snapshot *snapshot = page->snapshot;
    bool is_short = !named && page->style->site_limit == 0 && snapshot->process.peak < SMALL_HEAP;
    size_t limit =
        is_short ? SMALL_HEAP_CLASS_LIMIT : MAX(page->style->site_limit, USUAL_POOL_LIMIT);
    Shortlist list = shortlist_open(page->out->arena, MIN(limit, snapshot->pools.count));
    for (size_t i = 0; i < snapshot->pools.count; i++) {
        const SnapshotPool *pool = &snapshot->pools.rows[i];
        Amount live = {or_zero(pool->live.bytes), or_zero(pool->live.blocks)};
        uint64_t use = live.blocks + or_zero(pool->puddles) + or_zero(pool->allocations);
        if ((pool->name != 0) == named && (named || use != 0)) {
            shortlist_offer(&list, live.bytes + or_zero(pool->puddles) + 1, i, live);
            *with_calls |= pool->allocations != UNMEASURED;
        }
    }
    shortlist_close(&list);
    for (size_t i = 0; i < list.count; i++) {
        // The large blocks' size of 0 wraps, and so comes last.
        list.items[i].key = named ? 0 : snapshot->pools.rows[list.items[i].value].item_size - 1;
    }
    sort_ascending(list.items, list.count);
    return list;
}

static void put_pools(Page *page, bool named) {
    bool with_calls = false;
    Shortlist list = choose_pools(page, named, &with_calls);
    if (list.offered == 0) {
        return;
    }
    page_table(page, named ? "Named pools" : "Size classes");
    PAGE_CELLS(page, named ? "item size" : "up to");
    if (with_calls) {
        PAGE_CELLS(page, "calls");
    }
    PAGE_CELLS(page, "live blocks", "live bytes", "puddles", "occupancy");
    page_put(page, "\n");
    Amount rest = list.total;
    bool is_rest_measured = true;
    for (size_t i = 0; i < list.count; i++) {
        const SnapshotPool *pool = &page->snapshot->pools.rows[list.items[i].value];
        put_pool(page, pool, with_calls);
        amount_subtract(&rest, pool->live);
        is_rest_measured &= pool->live.bytes != UNMEASURED;
    }
    if (list.offered > list.count) {
        buffer_format(page->out, "  ... and %s more; live in them: %s\n",
                      figure_count(list.offered - list.count).text,
                      is_rest_measured ? figure_amount(rest).text : "unmeasured");
    }
}

static void put_memory(Page *page) {
    const SnapshotMemory *memory = &page->snapshot->process.memory;
    page_heading(page, INK_BOLD, "Resident memory", figure_size(memory->resident).text);
    MemoryPart parts[MEMORY_PARTS];
    memory_parts_list(page->snapshot, parts);
    for (const MemoryPart *part = parts; part < parts + MEMORY_PARTS; part++) {
        if (part->bytes != 0) {
            PAGE_CELLS(page, figure_size(part->bytes).text);
            page_put(page, part->is_subtracted ? "  less: " : "  ");
            page_put(page, part->meaning);
            page_put(page, "\n");
        }
    }
    buffer_format(page->out,
                  "  Puddle's own overhead (walls, quarantine, records): %s.\n"
                  "  Rounding and free slots are Puddle's fragmentation; glibc's would differ.\n",
                  figure_size(memory_parts_overhead(memory)).text);
}

void text_heap(Page *page) {
    put_pools(page, false);
    put_pools(page, true);
    put_memory(page);
}
