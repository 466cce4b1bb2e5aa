// One of massif's heap trees: the allocating functions at the top, and their callers below them.
#pragma once

#include "base/sort.h"
#include "cli/formats/formats.h"
#include "cli/formats/output.h"

// ms_print takes this for the start of a comment, wherever it stands.
#define MASSIF_RESERVED "#"

// Each of `shares` has a site of `input->snapshot` as its value and that site's bytes as its key.
// They are reordered. `total` is at least their sum; what is left over is shown as other places.
void massif_write_tree(Output *output, const FormatInput *input, Ranked *shares, size_t count,
                       uint64_t total);
