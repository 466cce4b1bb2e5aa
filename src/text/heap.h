// The statistics of a text section that describe Puddle's heap: pools, and resident memory.
#pragma once

#include "text/page.h"

void text_heap(Page *page);
