#include "cli/formats/gzip_stream.h"

#include <errno.h>

#define GZIP_WRAPPER 16 // added to the window's size
#define CHUNK 16384

void gzip_start(GzipStream *stream, Output *output) {
    *stream = (GzipStream){.output = output};
    if (deflateInit2(&stream->zlib, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                     MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
        output_fail(output, ENOMEM);
    }
}

static void drain(GzipStream *stream, int flush) {
    unsigned char chunk[CHUNK];
    do {
        stream->zlib.next_out = chunk;
        stream->zlib.avail_out = CHUNK;
        deflate(&stream->zlib, flush);
        output_write(stream->output, chunk, CHUNK - stream->zlib.avail_out);
    } while (stream->zlib.avail_out == 0);
    stream->zlib.next_out = NULL;
}

void gzip_write(GzipStream *stream, const void *bytes, size_t size) {
    stream->zlib.next_in = bytes;
    stream->zlib.avail_in = (uInt)size;
    drain(stream, Z_NO_FLUSH);
}

void gzip_finish(GzipStream *stream) {
    drain(stream, Z_FINISH);
    deflateEnd(&stream->zlib);
}
