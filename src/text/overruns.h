// The limits of `budget` that were passed, and the sites that spent them.
#pragma once

#include "text/page.h"

// The end of the verdict's phrase: ", over budget for peak and calls".
void text_overruns_phrase(Buffer *out, const Snapshot *snapshot);

void text_overruns(Page *page, const Headlines *headlines);
