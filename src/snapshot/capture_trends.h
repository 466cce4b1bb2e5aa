// The part of a capture that tells how the heap changed over time.
#pragma once

#include "snapshot/capture.h"

// Adds the timeline, and how each site was rising. The sites' live bytes have been summed.
void capture_trends(Capture *capture);
