// How much of what the program has mapped is in memory, by site.
#pragma once

#include "os/mappings.h"
#include "snapshot/capture.h"

// `space` is NULL unless the caller has it open already. The other threads may be running.
void mapped_residence_add(Capture *capture, const AddressSpace *space);
