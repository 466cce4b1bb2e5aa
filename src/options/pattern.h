// Wildcard patterns, as options and suppression files use them.
#pragma once

#include "options/span.h"

// True if all of `text` matches: * stands for any run of characters, and ? for any one.
bool pattern_matches(Span pattern, Span text);

// LeakSanitizer's rule: true if part of `text` matches. * stands for any run of characters; a
// leading ^ and a trailing $ anchor the pattern. Empty text matches nothing.
bool pattern_occurs(Span pattern, Span text);
