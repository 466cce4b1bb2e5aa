// The saved form of a snapshot: see docs/snapshot-format.md. It also carries frames to the puddle
// command and their names back.
#pragma once

#include "snapshot/buffer.h"
#include "snapshot/snapshot.h"

void snapshot_encode(const Snapshot *snapshot, Buffer *out);

typedef enum {
    DECODED_WHOLE,
    DECODED_PART, // what was whole is in the snapshot, with a note; it never reads as clean
    DECODED_NOTHING,
} Decoded;

// Fills a snapshot fresh from snapshot_init. Whatever the bytes, every index in the result is in
// range. Unless all was whole, `*problem` is a sentence that names the cause.
Decoded snapshot_decode(Snapshot *snapshot, const void *bytes, size_t size, const char **problem);

bool snapshot_is_encoded(const void *bytes, size_t size);
