// The statistics of a text section that describe the program: totals, sites, sizes, time, threads.
#pragma once

#include "snapshot/site_lists.h"
#include "text/page.h"

void text_statistics(Page *page, SiteLists *chosen);
