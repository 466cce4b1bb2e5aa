// Compresses what passes through it to an Output.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "cli/formats/output.h"

typedef struct {
    Output *output;
    z_stream zlib;
} GzipStream;

void gzip_start(GzipStream *stream, Output *output);
void gzip_write(GzipStream *stream, const void *bytes, size_t size);
void gzip_finish(GzipStream *stream);
