// Chooses the frames that a view is about to show, since naming every frame of a large program can
// take far longer than all the rest.
#pragma once

#include "cli/names/namer.h"
#include "text/text.h"

// One flag for each frame, all clear.
bool *wanted_frames_new(const Snapshot *snapshot);

// The site's stack, and whatever its chain of holders mentions.
void wanted_frames_add_site(bool *wanted, const Snapshot *snapshot, uint32_t site);

// The stacks of errors and leaks, which are all that a suppression rule can match.
void name_findings(Namer *namer, Snapshot *snapshot);

// Names what text_section shows, and appends that.
void append_named_section(Buffer *out, Namer *namer, Snapshot *snapshot, const TextStyle *style);
