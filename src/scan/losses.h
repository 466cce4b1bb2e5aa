// Tells lost blocks from indirect ones. A loss has one leader, which counts as lost: a block that
// nothing points to, or one member of a cycle that nothing outside it points to.
#pragma once

#include "scan/scanner.h"

// Sorts every unreached block into lost and indirect.
void losses_sort(Scanner *scanner, Arena *arena);
