// What a site's lost blocks take with them: the cycles that they are part of, and what they hold.
#pragma once

#include "snapshot/site_lists.h"
#include "text/page.h"

// Writes whole lines, or nothing if the blocks hold nothing or the snapshot does not say.
void text_owned(Page *page, const SiteLists *chosen, uint32_t site);
