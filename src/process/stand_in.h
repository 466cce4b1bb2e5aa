// Under the bare preload, `exitcode` is the first process's to give. When that process is about to
// become a program that does not load Puddle, it runs the program as a child instead, and stays.
#pragma once

#include "process/launching.h"

// Returns only if the exec fails, and then as exec does.
int stand_in_for(const Launch *launch, int (*exec)(const Launch *launch));
