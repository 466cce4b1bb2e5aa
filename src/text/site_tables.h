// The tables that rank sites: who held memory at the peak, the busiest, and those grown by realloc.
#pragma once

#include "snapshot/site_lists.h"
#include "text/page.h"

void text_site_tables(Page *page, SiteLists *chosen);
