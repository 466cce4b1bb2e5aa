#include "debugger/lookup_text.h"

#include <inttypes.h>

#include "text/page.h"
#include "walls/patterns.h"

static bool is_pattern(uintptr_t address, Pattern pattern) {
    return address >> 32 == pattern; // a field's offset may have been added to the low half
}

static const char *why_unknown(uintptr_t address) {
    return is_pattern(address, PATTERN_FREED) ? "This pointer was read from freed memory."
           : is_pattern(address, PATTERN_NEW)
               ? "This pointer was read from memory that was never initialised."
           : is_pattern(address, PATTERN_WALL)
               ? "This pointer was read from a wall, outside a block."
               : "A freed block is forgotten once its memory has left its pool.";
}

static void put_position(Page *page, const Piece *piece) {
    uint64_t offset = piece->address - piece->start;
    if (piece->address < piece->start) {
        buffer_format(page->out, "%s before", figure_counted(0 - offset, "byte").text);
    } else if (offset == 0) {
        page_put(page, "the start of");
    } else if (offset < piece->size) {
        buffer_format(page->out, "at offset %" PRIu64 " of", offset);
    } else if (offset == piece->size) {
        page_put(page, "just past the end of");
    } else {
        buffer_format(page->out, "%s past the end of",
                      figure_counted(offset - piece->size, "byte").text);
    }
}

static void put_block(Page *page, const Piece *piece) {
    put_position(page, piece);
    // In fast mode a slot that waits for its first use looks like one that was freed.
    page_put(page, piece->state == STATE_LIVE  ? " a live"
                   : piece->kind == PIECE_ITEM ? " a released"
                   : piece->mode == MODE_FAST  ? " a free"
                                               : " a freed");
    page_put(page, piece->kind == PIECE_ITEM      ? " item"
                   : piece->kind == PIECE_MAPPING ? " mapping"
                   : piece->is_guarded            ? ", guarded block"
                                                  : " block");
    if (piece->size != UNMEASURED) {
        buffer_format(page->out, " of %s", figure_counted(piece->size, "byte").text);
    }
    buffer_format(page->out, " at 0x%" PRIxPTR, piece->start);
    if (piece->pool != 0) {
        page_put(page, ", of the pool ");
        page_put_text(page, page->snapshot->pools.rows[piece->pool - 1].name);
    }
    page_put(page, piece->is_on_guard_page ? ", on its guard page.\n"
                   : piece->is_in_wall     ? ", in its wall.\n"
                                           : ".\n");
}

static void put_overwrite(Page *page, Overwrite overwrite, const char *what) {
    if (overwrite.extent != 0) {
        buffer_format(page->out, "  %s: %s from offset %" PRId64 "\n", what,
                      figure_counted(overwrite.extent, "byte").text, overwrite.offset);
    }
}

static void put_stacks(Page *page, const Piece *piece) {
    const SnapshotSite *sites = page->snapshot->sites.rows;
    if (piece->lacks_ledger) {
        page_put(page, "  Its stacks are in shared memory that this core lacks. Before a dump, "
                       "write 0x3b to\n  /proc/PID/coredump_filter.\n");
        return;
    }
    if (piece->mode == MODE_FAST) {
        page_put(page, "  mode=fast records no stacks.\n");
        return;
    }
    if (piece->freed_at != 0) {
        page_site(page, piece->kind == PIECE_ITEM ? "released" : "freed", &sites[piece->freed_at],
                  false);
    } else if (piece->state == STATE_FREED && piece->mode == MODE_WATCH) {
        page_put(page, "  mode=watch does not record where a block is freed.\n");
    }
    if (piece->allocated_at != 0) {
        page_site(page, piece->kind == PIECE_MAPPING ? "mapped" : "allocated",
                  &sites[piece->allocated_at], false);
    }
}

static void put_piece(Page *page, const Piece *piece) {
    Buffer *out = page->out;
    switch (piece->state) {
    case STATE_UNKNOWN:
        buffer_format(out, "in no block that Puddle knows.\n  %s\n", why_unknown(piece->address));
        break;
    case STATE_UNREADABLE:
        page_put(page, "in an unknown state: Puddle's records of it are damaged, or are not in "
                       "this core.\n");
        break;
    case STATE_UNUSED:
        page_put(page, "in a part of the heap that is not in use, and in no block.\n");
        break;
    case STATE_BUSY:
        buffer_format(
            out, "in or near a block at 0x%" PRIxPTR " that a thread is allocating or freeing.\n",
            piece->start);
        break;
    case STATE_FREED:
    case STATE_LIVE:
        put_block(page, piece);
        put_overwrite(page, piece->front_wall, "the wall before it is overwritten");
        put_overwrite(page, piece->rear_wall, "the wall after it is overwritten");
        put_overwrite(page, piece->freed_fill, "it was written to after it was freed");
        put_stacks(page, piece);
        break;
    }
}

void lookup_text(Buffer *out, const Pieces *found, const Snapshot *snapshot,
                 const TextStyle *style) {
    Page page = {.out = out, .snapshot = snapshot, .style = style};
    buffer_format(out, "0x%" PRIxPTR " is ", found->pieces[0].address);
    for (size_t i = 0; i < found->count; i++) {
        page_put(&page, i != 0 ? "It is also " : "");
        put_piece(&page, &found->pieces[i]);
    }
}
