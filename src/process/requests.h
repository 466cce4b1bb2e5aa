// Answers `puddle snapshot` and `top`, which send SIGNAL_REQUEST: see snapshot/run_protocol.h. Only
// the process's owner and root can send it a signal.
#pragma once

#include "os/signals.h"

// May be repeated.
void requests_listen(void);

// For a coming sandbox, which may not let a handler return.
void requests_stop_listening(void);

// Around an exec, during which a request would kill the next program. The first returns what the
// second restores.
SignalAction requests_ignore(void);
void requests_heed(const SignalAction *before);
