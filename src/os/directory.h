// Lists the folders of /proc whose entries are numbers: threads and descriptors.
#pragma once

// Calls `visit` for each entry, in the kernel's order. False if they could not all be read.
bool directory_each_number(const char *path, void (*visit)(int number, void *context),
                           void *context);
