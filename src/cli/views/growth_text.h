// What changed between two snapshots, as text for people.
#pragma once

#include "cli/formats/growth.h"
#include "cli/names/namer.h"
#include "snapshot/figures.h"
#include "text/text.h"

// "+48.8 KiB", "-3": a change, through figure_size or figure_count.
Figure figure_change(int64_t change, Figure (*show)(uint64_t));

// Sums the sites of each headline, and names the frames for that. It ends with a line for scripts
// that starts with "growth:".
void growth_text_append(Buffer *out, Namer *namer, Snapshot *before, Snapshot *after,
                        const Growth *growth, const TextStyle *style);
