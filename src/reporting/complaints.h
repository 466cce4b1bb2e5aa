// Faults in the user's options and suppressions. They are found before there is anywhere to put
// them.
#pragma once

void complaints_add(const char *message, void *unused);

// Makes each a note in this process's reports. The first process of a run also tells stderr.
void complaints_deliver(void);
