// The statistics of a text section that describe the program: totals, sites, sizes, time, threads.
#pragma once

#include "report/site_lists.h"
#include "report/text_page.h"

void text_statistics(Page *page, const SiteLists *chosen);
