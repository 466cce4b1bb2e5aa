// Where each version of CPython keeps what Puddle reads, in bytes, on any 64-bit processor. The
// figures are those of its internal headers.
#pragma once

#include <stdint.h>

// These are the same in every known version.
enum {
    CPYTHON_OBJECT_REFERENCES = 0,
    CPYTHON_OBJECT_TYPE = 8,
    CPYTHON_OBJECT_LENGTH = 16, // of a string, of bytes, and of a code object's instructions
    CPYTHON_TYPE_BASIC_SIZE = 32,
    CPYTHON_BYTES_DATA = 32,
    CPYTHON_STRING_FLAGS = 32,
    CPYTHON_CODE_FILE = 112,
    CPYTHON_CODE_NAME = 120,
    CPYTHON_CODE_LINE_TABLE = 136,
    CPYTHON_FRAME_INSTRUCTION = 56,
    CPYTHON_STATE_INTERPRETER = 16,
};

typedef struct {
    uint16_t minor;
    uint16_t runtime_finalizer;    // the state of the thread that is ending the interpreter
    uint16_t runtime_interpreters; // the newest interpreter; the main one is in the next word
    uint16_t runtime_running;      // in 3.11, the state that holds the GIL; otherwise 0
    uint16_t state_thread;         // a pthread_t
    uint16_t state_top; // the innermost _PyCFrame until 3.12, and then the innermost frame
    uint16_t frame_code;
    uint16_t frame_previous;
    uint16_t frame_owner;
    uint16_t code_first_line;
    uint16_t code_first_traceable; // earlier instructions set the frame up
    uint16_t code_instructions;
    uint16_t ascii_data;
    uint16_t string_data;
} CpythonLayout;

// Fills in the layout for a value of Py_Version, given the addresses of _PyRuntime and PyCode_Type.
// False if that version is unknown, or was built in a way that changes its layout.
bool cpython_layout_find(CpythonLayout *layout, unsigned long version, uintptr_t runtime,
                         uintptr_t code_type);

static inline uintptr_t cpython_word(uintptr_t address) {
    return *(const uintptr_t *)address;
}
