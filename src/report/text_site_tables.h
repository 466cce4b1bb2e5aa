// The tables that rank sites: who held memory at the peak, the busiest, and those grown by realloc.
#pragma once

#include "report/site_lists.h"
#include "report/text_page.h"

void text_site_tables(Page *page, const SiteLists *chosen);
