// The verdict's part of a section. text/text.h declares the phrases that others use too.
#pragma once

#include "snapshot/verdict.h"
#include "text/page.h"

Ink verdict_ink(const Snapshot *snapshot);

// The end of text_verdict's phrase, which speaks of other processes: "; findings in 2 other
// processes".
void text_incidents(Buffer *out, const Snapshot *snapshot);

// Each process that crashed, with its stack; or else where a signal that was no crash arrived.
void text_crashes(Page *page);
