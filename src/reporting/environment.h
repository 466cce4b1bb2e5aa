// Adds to the environment that the program's children will inherit, without calling malloc.
#pragma once

// Sets a NAME=value entry, which must stay in place. Also makes a relative path to Puddle in
// LD_PRELOAD absolute, or a child in another directory would complain and go unmeasured.
void environment_export(char *entry);
