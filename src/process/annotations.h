// With annotations=on, Puddle answers the client requests that a program carries for Valgrind.
#pragma once

// Rewrites the requests of the modules that the program starts with.
void annotations_start(void);

// The same for those that dlopen has just mapped. Call when the loader allocates.
void annotations_look_at_plugins(void);
