// Valgrind's client requests, as instructions. Each is a fixed sequence that does nothing on a real
// processor, and that is just long enough to be replaced by a call. The call leaves the red zone
// and every register but the result's as they were.
#pragma once

#include "base/compiler.h"
#include "os/arch.h"

#if defined(__x86_64__)
#define CLIENT_REQUEST_SIZE 19
#define CLIENT_REQUEST_ALIGNMENT 1
#define CLIENT_REQUEST_WORDS 0  // rax points to the request's number and five arguments
#define CLIENT_REQUEST_RESULT 1 // rdx has the default, and takes the result
#else
#define CLIENT_REQUEST_SIZE 20
#define CLIENT_REQUEST_ALIGNMENT 4
#define CLIENT_REQUEST_WORDS 4
#define CLIENT_REQUEST_RESULT 3
#endif

// `registers` are as they were at the request, with a `pc` inside it. It may change the result's.
typedef void ClientRequestHandler(Registers *registers);

// The sequence as the compiler leaves it.
extern INTERNAL const uint8_t CLIENT_REQUEST[CLIENT_REQUEST_SIZE];

// Call once. False if the system will not run the code that the calls need.
bool client_requests_start(ClientRequestHandler *handler);

// The code must be writable, and no thread may be running it.
void client_request_rewrite(uint8_t *code);

// A function that calls nothing may keep its return address in a register, where only a walk that
// starts at a signal can find it. This gives the stack pointer at which such a walk finds
// `registers`, or 0 where return addresses are always on the stack.
uintptr_t client_request_as_signal(const Registers *registers);
