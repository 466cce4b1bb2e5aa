// The lists of allocations that failed on purpose, and of legal calls that were probably mistakes.
#pragma once

#include "text/page.h"

void text_odd_calls(Page *page);
