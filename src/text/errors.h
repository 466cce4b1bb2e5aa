// The errors of a text section: in full, or recapped if the log already has them.
#pragma once

#include "text/page.h"

void text_errors(Page *page);
