// The limits of `budget` that were passed, and the sites that spent them.
#pragma once

#include "text/page.h"

// The end of the verdict's phrase: ", over budget for peak and calls".
void text_overruns_phrase(Buffer *out, const Snapshot *snapshot);

#define OVERRUN_TITLE "Over budget: "

// "peak is 2,048 bytes, and the limit is 1,024", with the process if the snapshot has several.
void text_overrun_sentence(Buffer *out, const Snapshot *snapshot, const SnapshotOverrun *overrun);

// The site that has most of the overrun's measure, or 0 if that is not known.
uint32_t overrun_heaviest_site(const Snapshot *snapshot, const SnapshotOverrun *overrun);

void text_overruns(Page *page, const Headlines *headlines);
