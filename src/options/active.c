#include "options/active.h"

Options active_options;
