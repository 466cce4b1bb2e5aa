// The parts of a text section about blocks that are still allocated: lost, growing, held, hidden.
#pragma once

#include "snapshot/site_lists.h"
#include "text/page.h"

// One of the lists from LIST_LOST to LIST_HELD, with stacks. Nothing if it is empty.
void text_blocks_list(Page *page, SiteLists *chosen, ListKind kind);

// The chain of blocks that holds a site's; nothing if none is known.
void text_blocks_holders(Page *page, const SnapshotSite *site);

void text_blocks_by_mark(Page *page);

// What each suppression rule hid.
void text_blocks_hidden(Page *page);
