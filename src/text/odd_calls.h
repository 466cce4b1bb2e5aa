// The list of calls that were legal, but probably mistakes.
#pragma once

#include "text/page.h"

void text_odd_calls(Page *page);
