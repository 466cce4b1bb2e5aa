#include "snapshot/error_sentence.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "snapshot/figures.h"
#include "snapshot/vocabulary_names.h"

#define BLOCK_ALIGNMENT 16
#define DETAIL_LIMIT 240

static void append_block(Buffer *out, const SnapshotError *error, const char *state) {
    buffer_format(out, "a %sblock", state);
    if (error->block_size != UNMEASURED) {
        buffer_format(out, " of %s", figure_counted(error->block_size, "byte").text);
    }
}

static void append_access(Buffer *out, const SnapshotError *error) {
    if (error->at_guard) {
        buffer_append_text(out, "a guard page caught an access ");
    } else if (error->extent == 0) {
        buffer_append_text(out, "memory was overwritten ");
    } else {
        buffer_format(out, "%s %s overwritten ", figure_counted(error->extent, "byte").text,
                      error->extent == 1 ? "was" : "were");
    }
}

static void append_distance(Buffer *out, uint64_t gap, const char *relation) {
    buffer_format(out, "%s %s ", gap == 0 ? "just" : figure_counted(gap, "byte").text, relation);
}

static void append_stray_access(Buffer *out, const SnapshotError *error) {
    uint64_t offset = (uint64_t)error->offset;
    bool is_freed = error->kind == ERROR_WRITE_AFTER_FREE || error->kind == ERROR_USE_AFTER_FREE;
    append_access(out, error);
    if (!is_freed && error->offset < 0) {
        bool touches_block = error->extent >= 0 - offset || error->offset == -1;
        append_distance(out, touches_block ? 0 : 0 - offset, "before the start of");
    } else if (!is_freed && offset >= error->block_size) {
        append_distance(out, offset - error->block_size, "past the end of");
    } else {
        buffer_format(out, "at offset %" PRId64 " of ", error->offset);
    }
    append_block(out, error, is_freed ? "freed " : "");
}

static const char *call_at(const Snapshot *snapshot, uint32_t site, const char *unknown) {
    return site != 0 ? call_name(snapshot->sites.rows[site].call) : unknown;
}

static void append_bad_release(Buffer *out, const Snapshot *snapshot, const SnapshotError *error) {
    buffer_format(out, "%s was given ", call_at(snapshot, error->found_at, "the allocator"));
    if (error->kind == ERROR_DOUBLE_FREE) {
        append_block(out, error, "");
        buffer_append_text(out, " that was already free");
    } else if (error->kind == ERROR_MISMATCHED_FREE) {
        append_block(out, error, "");
        buffer_format(out, " that came from %s",
                      call_at(snapshot, error->allocated_at, "another family of calls"));
    } else if (error->block_size != UNMEASURED) {
        buffer_format(out, "a pointer to offset %" PRId64 " of ", error->offset);
        append_block(out, error, "");
    } else {
        buffer_append_text(out, "a pointer that is not a live block");
    }
}

static bool is_wall_or_fill(const SnapshotError *error) {
    return !error->at_guard && (error->kind == ERROR_OVERFLOW || error->kind == ERROR_UNDERFLOW ||
                                error->kind == ERROR_WRITE_AFTER_FREE);
}

void error_sentence_append(Buffer *out, const Snapshot *snapshot, const SnapshotError *error) {
    if (error->kind == ERROR_API_MISUSE) {
        bool is_request = snapshot->sites.rows[error->found_at].call == CALL_CLIENT_REQUEST;
        buffer_format(out, "%s was misused",
                      is_request ? "a client request" : "a call of puddle.h");
    } else if (error->at_guard || error->kind == ERROR_USE_AFTER_FREE || is_wall_or_fill(error)) {
        append_stray_access(out, error);
    } else {
        append_bad_release(out, snapshot, error);
    }
    if (error->detail != 0) {
        buffer_append_text(out, " (");
        buffer_append_shortened(out, snapshot_text(snapshot, error->detail), DETAIL_LIMIT);
        buffer_append_text(out, ")");
    }
}

bool error_can_be_guarded(const Snapshot *snapshot, const SnapshotError *error) {
    return is_wall_or_fill(error) && snapshot->sites.rows[error->allocated_at].id != 0 &&
           strcmp(snapshot_text(snapshot, error->detail), DETAIL_RESERVED) != 0;
}

// At the usual alignment, such an overflow would stop short of the guard page.
static bool stays_in_alignment_slack(const SnapshotError *error) {
    uint64_t padded = round_up(MAX(error->block_size, 1), BLOCK_ALIGNMENT);
    return error->kind == ERROR_OVERFLOW && error->block_size != UNMEASURED &&
           (uint64_t)error->offset + error->extent <= padded;
}

void error_guard_option_append(Buffer *out, const Snapshot *snapshot, const SnapshotError *error) {
    buffer_format(out, "guard=site/%016" PRIx64, snapshot->sites.rows[error->allocated_at].id);
    if (error->kind == ERROR_UNDERFLOW) {
        buffer_append_text(out, ":guard_side=start");
    } else if (stays_in_alignment_slack(error)) {
        uint64_t lowest_bit = error->block_size & (0 - error->block_size);
        buffer_format(out, ":guard_align=%" PRIu64, MIN(MAX(lowest_bit, 1), BLOCK_ALIGNMENT));
    }
}

const SnapshotSite *error_main_site(const Snapshot *snapshot, const SnapshotError *error) {
    bool by_block = error->found_at == 0 || (is_wall_or_fill(error) && error->allocated_at != 0);
    return &snapshot->sites.rows[by_block ? error->allocated_at : error->found_at];
}
