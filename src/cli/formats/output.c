#include "cli/formats/output.h"

#include <errno.h>

void output_start(Output *output, FILE *file) {
    *output = (Output){.file = file, .scratch.arena = &output->arena};
}

void output_write(Output *output, const void *bytes, size_t size) {
    if (output->error == 0 && size != 0 && fwrite_unlocked(bytes, 1, size, output->file) != size) {
        output_fail(output, errno != 0 ? errno : EIO);
    }
}

Buffer *output_scratch(Output *output) {
    output->scratch.size = 0;
    return &output->scratch;
}

const char *output_scratch_text(const Output *output) {
    return output->scratch.size != 0 ? output->scratch.bytes : "";
}

void output_write_scratch(Output *output) {
    output_write(output, output->scratch.bytes, output->scratch.size);
}

void output_fail(Output *output, int error) {
    if (output->error == 0) {
        output->error = error;
    }
}

bool output_finish(Output *output) {
    if (output->arena.exhausted) {
        output_fail(output, ENOMEM);
    }
    arena_release(&output->arena);
    errno = output->error;
    return output->error == 0;
}
