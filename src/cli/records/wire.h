// Events on a collector's socket, as the command sends and receives them.
#pragma once

#include "snapshot/run_protocol.h"

// Bytes from malloc. Zeroed, it is empty.
typedef struct {
    char *start;
    size_t size;
} Bytes;

void bytes_append(Bytes *bytes, const void *more, size_t size);
void bytes_free(Bytes *bytes);

typedef struct {
    RunEvent event;
    char payload[EVENT_PAYLOAD_LIMIT];
    struct ucred sender; // as the kernel vouches, on a socket that has asked for that
    int file;            // a descriptor that came with it, for the caller to close; or -1
} Message;

typedef enum { WIRE_MESSAGE, WIRE_NOTHING_YET, WIRE_CLOSED } WireResult;

// What is not a whole event counts as the end of the connection.
WireResult wire_receive(int connection, Message *message, int flags);

// Sends a payload of any size. Its last piece has the event's own kind.
bool wire_send(int connection, RunEvent event, const void *payload, size_t size);

// Bounds each wait on the connection, in both directions. 0 means no bound.
void wire_set_patience(int connection, uint64_t nanoseconds);
