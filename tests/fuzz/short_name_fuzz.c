// Any bytes as the name of a function, which is judged and then shortened.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "snapshot/short_name.h"
#include "snapshot/wrappers.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static Arena arena;
    static Buffer out = {.arena = &arena};
    char *name = strndup((const char *)bytes, size);
    wrapper_is_function(name);
    out.size = 0;
    short_name_append(&out, name);
    for (size_t i = 0; i < out.size; i++) {
        if ((unsigned char)out.bytes[i] < ' ') {
            abort();
        }
    }
    free(name);
    return 0;
}
