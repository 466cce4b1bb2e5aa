// The options that this process runs with: set once, before the first block is handed out.
#pragma once

#include "base/compiler.h"
#include "options/options.h"

extern INTERNAL Options active_options;
