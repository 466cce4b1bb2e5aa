// Reads the frames of Java's HotSpot virtual machine. It writes its perf map only as it ends or
// when asked, and names no interpreted method there. But it exports a description of its own
// structures for debuggers, from which all that is needed can be read at any time.
#pragma once

#include <link.h>
#include <stddef.h>
#include <stdint.h>

// An interpreter's frame keeps these two words this many bytes below its frame pointer.
#define HOTSPOT_CALLERS_SP_BELOW_FP 8U
#define HOTSPOT_METHOD_BELOW_FP 24U

// Call this for each module that is loaded, so that the virtual machine's module is found.
void hotspot_meet(const struct link_map *map);

typedef struct {
    enum { HOTSPOT_NONE, HOTSPOT_INTERPRETER, HOTSPOT_COMPILED } kind;
    uintptr_t method;  // 0 for a stub
    size_t frame_size; // in bytes, with the return address; 0 if the frame pointer must tell
} HotSpotCode;

// Any address may be asked about.
HotSpotCode hotspot_code_at(uintptr_t address);

// Writes "package.Class.method". False if `method` leads to no such name.
bool hotspot_method_name(uintptr_t method, char *buffer, size_t capacity);
