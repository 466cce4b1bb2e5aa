// Tells lost blocks from indirect ones. A loss has one leader, which counts as lost: a block that
// nothing points to, or one member of a cycle that nothing outside it points to.
#pragma once

#include "scan/marker.h"

// Marks every unreached block as lost or indirect.
void losses_mark(Marker *marker, Arena *arena);
