// Words of a command that the user is to paste into a shell.
#pragma once

#include "snapshot/buffer.h"

// Quotes the word if need be. One with unprintable bytes is written as $'...', so that it stays
// text on a terminal and still means the same.
void shell_word_append(Buffer *out, const char *word);
