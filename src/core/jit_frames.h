// Gives generated code its frames in the ledger. They carry names and never addresses, which change
// whenever a function is compiled again and would split one site into many.
#pragma once

void jit_frames_start(void);
