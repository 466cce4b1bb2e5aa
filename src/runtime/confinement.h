// For a process that is about to give up rights: to its files, to /proc, or to system calls.
#pragma once

// Opens now what the report will need.
void confinement_prepare(void);
