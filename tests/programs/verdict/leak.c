// Loses 100 bytes. It is also built as a static program.
#include "host/steps.h"

int main(void) {
    lose(100);
}
