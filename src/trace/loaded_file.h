// Reaches the file of a loaded module after its path has been deleted or given to another build.
// Only root may open /proc/self/map_files, so this grows a copy of the module's own mapping.
#pragma once

#include "os/pages.h"

// Maps the whole file of the loaded module that has this path and build id, if that path no longer
// leads to it. Otherwise, or before Linux 5.13, the range is empty. The caller unmaps it.
Range loaded_file_if_gone(const char *path, const char *build_id);
