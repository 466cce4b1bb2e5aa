// Answers `puddle snapshot --scan`, for which the run's collector sends SIGNAL_REQUEST. The snapshot
// goes to the collector, whoever sent the signal.
#pragma once

// Does nothing outside `puddle run`. May be repeated.
void requests_listen(void);

// Around an exec. A request that arrived during it would kill the next program.
void requests_ignore(void);
void requests_heed(void);
