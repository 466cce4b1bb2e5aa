// The lines of a text section that scripts read: "hash:" and "summary:".
#pragma once

#include "text/page.h"

// " pid=412 program=sort". A pid of 0 stands for the snapshot's own process.
void text_summary_identity(Page *page, uint32_t pid, TextId program);

void text_summary_hash(Page *page);
void text_summary(Page *page);
