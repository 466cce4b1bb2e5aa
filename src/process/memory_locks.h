// mlockall for a process with a limit on locked memory. The kernel would count all of Puddle's
// addresses against that limit, so the program's own mappings are locked one by one instead, and
// of the heap about as much as glibc's malloc would have used.
#pragma once

// These return and set errno as libc's mlockall and munlockall do.
int memory_locks_lock_all(int flags);
int memory_locks_unlock_all(void);

// After a change of user. A process that locked everything as root may now be held to its limit.
void memory_locks_note_new_rights(void);
