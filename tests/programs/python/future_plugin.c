// Has the symbols of a CPython from the future, but none of its insides.
#include <stdlib.h>

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): CPython's names
const unsigned long Py_Version = 0x036301F0;
char _PyRuntime[8];
char PyCode_Type[8];

static void *volatile sink;

__attribute__((constructor)) void PyEval_EvalCode(void) {
    sink = malloc(55);
    sink = NULL;
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
