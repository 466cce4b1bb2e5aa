// Where libpuddle.so and its command lie.
#pragma once

// Absolute. The first call must come before the program can change directory.
const char *library_path(void);

// The `puddle` installed beside the library, or NULL. Only for the reporter.
const char *command_path(void);
