// Sorts the live blocks into Valgrind's four kinds, and enters them in a snapshot.
#pragma once

#include "scan/live_threads.h"
#include "scan/scanner.h"
#include "snapshot/capture.h"

// The scanner has been started and the capture is complete. False if memory ran out.
bool leaks_sort(Scanner *scanner, Capture *capture, const World *world, const Viewpoint *viewpoint,
                int self);
