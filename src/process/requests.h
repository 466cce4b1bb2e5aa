// Answers `puddle snapshot --scan`, which sends SIGNAL_REQUEST with a number and waits for the file
// DIR/PID.START.NUMBER.requested. Only the process's owner can send it a signal.
#pragma once

// Does nothing outside `puddle run`. May be repeated.
void requests_listen(void);
