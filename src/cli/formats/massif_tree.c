#include "cli/formats/massif_tree.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "cli/formats/labels.h"
#include "snapshot/vocabulary_names.h"

// Smaller branches are summed up, which bounds the tree. ms_print itself hides those under 1/100.
#define SMALLEST_SHARE 1000

// The level of the tree above the frames, if sites are grouped by mark.
#define MARK_DEPTH (-1)
#define NO_STEP UINT64_MAX

typedef struct {
    Output *output;
    const Snapshot *snapshot;
    uint64_t threshold;
} Tree;

// The sites whose stacks agree down to some depth.
typedef struct {
    Ranked *shares;
    size_t count;
    uint64_t bytes;
} Branch;

typedef struct {
    const Snapshot *snapshot;
    int depth;
} Level;

// What tells a site's branch from its siblings at this level.
static uint64_t step_of(const Level *level, const Ranked *share) {
    const Snapshot *snapshot = level->snapshot;
    const SnapshotSite *site = &snapshot->sites.rows[share->value];
    if (level->depth == MARK_DEPTH) {
        return hash_text(0, snapshot_text(snapshot, site->mark)) >> 1;
    }
    uint32_t depth = (uint32_t)level->depth;
    return depth < MIN(site->frame_count, DEPTH_LIMIT)
               ? snapshot->stacks.rows[site->first_frame + depth]
               : NO_STEP;
}

// Each step is looked up once, since with many sites that is a cache miss.
static bool sort_by_step(const Level *level, Branch branch) {
    Ranked *order = calloc(2 * branch.count + 1, sizeof *order);
    if (order == NULL) {
        return false;
    }
    Ranked *unsorted = memcpy(order + branch.count, branch.shares, branch.count * sizeof *order);
    for (size_t i = 0; i < branch.count; i++) {
        order[i] = (Ranked){step_of(level, &unsorted[i]), i};
    }
    sort_ascending(order, branch.count);
    for (size_t i = 0; i < branch.count; i++) {
        branch.shares[i] = unsorted[order[i].value];
    }
    free(order);
    return true;
}

static int largest_first(const void *left, const void *right) {
    const Branch *a = left;
    const Branch *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

// Fills `children` with the branches that are worth a line, and returns how many there are.
static size_t split(const Tree *tree, Branch parent, int depth, Branch *children) {
    Level level = {tree->snapshot, depth};
    if (!sort_by_step(&level, parent)) {
        output_fail(tree->output, ENOMEM);
        return 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < parent.count;) {
        Branch child = {.shares = &parent.shares[i]};
        uint64_t step = step_of(&level, child.shares);
        for (; i < parent.count && step_of(&level, &parent.shares[i]) == step; i++) {
            child.count++;
            child.bytes += parent.shares[i].key;
        }
        if (step != NO_STEP && child.bytes > tree->threshold && count < SMALLEST_SHARE) {
            children[count++] = child;
        }
    }
    qsort(children, count, sizeof(Branch), largest_first);
    return count;
}

static Buffer *start_line(const Tree *tree, size_t indent, size_t children, uint64_t bytes) {
    Buffer *line = output_scratch(tree->output);
    buffer_repeat(line, ' ', indent);
    buffer_format(line, "n%zu: %" PRIu64 " ", children, bytes);
    return line;
}

static void end_line(const Tree *tree, const char *ending) {
    buffer_format(&tree->output->scratch, "%s\n", ending);
    output_write_scratch(tree->output);
}

static void append_function(Buffer *line, const Snapshot *snapshot, const SnapshotFrame *frame,
                            size_t number) {
    const SnapshotSymbol *symbol = frame_function(snapshot, frame, number);
    buffer_format(line, "0x%" PRIX64 ": ", frame->offset);
    label_function(line, snapshot, frame, number, MASSIF_RESERVED);
    if (symbol->file != 0) {
        buffer_append_text(line, " (");
        label_text(line, path_base_name(snapshot_text(snapshot, symbol->file)), MASSIF_RESERVED);
        buffer_format(line, ":%" PRIu32 ")", symbol->line);
    } else if (frame->module != 0) {
        buffer_append_text(line, " (in ");
        label_text(line, snapshot_text(snapshot, snapshot->modules.rows[frame->module].path),
                   MASSIF_RESERVED);
        buffer_append_text(line, ")");
    }
}

// Writes a branch's own lines, one for each inlined call too, and returns its children's indent.
static size_t write_heading(const Tree *tree, Branch branch, int depth, size_t indent,
                            size_t children) {
    if (indent == 0) {
        start_line(tree, 0, children, branch.bytes);
        end_line(tree, "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.");
        return 1;
    }
    const Snapshot *snapshot = tree->snapshot;
    const SnapshotSite *site = &snapshot->sites.rows[branch.shares[0].value];
    if (depth == MARK_DEPTH) {
        label_mark(start_line(tree, indent, children, branch.bytes), snapshot, site,
                   MASSIF_RESERVED);
        end_line(tree, "");
        return indent + 1;
    }
    const SnapshotFrame *frame = snapshot_frame(snapshot, site, (size_t)depth);
    size_t functions = frame_function_count(frame);
    for (size_t number = 0; number < functions; number++) {
        size_t below = number + 1 < functions ? 1 : children;
        append_function(start_line(tree, indent++, below, branch.bytes), snapshot, frame, number);
        end_line(tree, "");
    }
    return indent;
}

// True if only libc's start-up code lies below.
static bool is_outermost(const Tree *tree, Branch branch, int depth) {
    if (depth < 0) {
        return false;
    }
    const SnapshotSite *site = &tree->snapshot->sites.rows[branch.shares[0].value];
    size_t shown = shown_stack(tree->snapshot, site).count;
    return shown < site->frame_count && shown == (size_t)depth + 1;
}

static void write_branch(const Tree *tree, Branch branch, int depth, size_t indent) {
    Branch *children = calloc(MIN(branch.count, SMALLEST_SHARE) + 1, sizeof(Branch));
    if (children == NULL) {
        output_fail(tree->output, ENOMEM);
        return;
    }
    size_t count = is_outermost(tree, branch, depth) ? 0 : split(tree, branch, depth + 1, children);
    uint64_t rest = branch.bytes;
    for (size_t i = 0; i < count; i++) {
        rest -= children[i].bytes;
    }
    bool has_rest = rest != 0 && (count != 0 || indent == 0);
    indent = write_heading(tree, branch, depth, indent, count + has_rest);
    for (size_t i = 0; i < count; i++) {
        write_branch(tree, children[i], depth + 1, indent);
    }
    if (has_rest) {
        start_line(tree, indent, 0, rest);
        end_line(tree, "in other places");
    }
    free(children);
}

void massif_write_tree(Output *output, const FormatInput *input, Ranked *shares, size_t count,
                       uint64_t total) {
    Tree tree = {output, input->snapshot, total / SMALLEST_SHARE};
    int first_level = input->group_by_mark ? MARK_DEPTH : 0;
    write_branch(&tree, (Branch){shares, count, total}, first_level - 1, 0);
}
