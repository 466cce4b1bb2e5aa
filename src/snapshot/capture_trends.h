// The part of a capture that tells how the heap changed over time.
#pragma once

#include "snapshot/capture.h"

// Adds the timeline, and how each site was rising. The sites' live bytes have been summed.
void capture_trends(Capture *capture);

// Gives a site the figures of its rise, if that lasted into the final quarter of the time in which
// the process was allocating or mapping.
void capture_rise(SnapshotSite *site, Rise rise, uint64_t stirred_at);
