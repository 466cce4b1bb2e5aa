// The lines of a text section that scripts read: "hash:" and "summary:".
#pragma once

#include "text/page.h"

// " pid=412 program=sort".
void text_summary_identity(Page *page);

void text_summary_hash(Page *page);
void text_summary(Page *page);
