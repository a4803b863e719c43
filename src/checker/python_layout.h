/* Where CPython keeps what a traceback needs, in bytes from each structure's start. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The same in every version, unless it is free-threaded. */
enum {
    PYTHON_TYPE = 8,
    PYTHON_LENGTH = 16, /* of a string, or of bytes */
    PYTHON_BYTES_DATA = 32,
    PYTHON_STRING_STATE = 32,
    PYTHON_KIND_SHIFT = 2,
    PYTHON_COMPACT = 1 << 5,
    PYTHON_ASCII = 1 << 6,
};

struct python_layout {
    unsigned minor;
    uint64_t thread_frame;
    uint64_t c_frame_frame; /* 3.11 and 3.12 have this step between the two */
    uint64_t frame_previous, frame_code;
    uint64_t frame_instruction; /* an index in 3.10, and later an address */
    uint64_t frame_owner;       /* from 3.12, where it tells the interpreter's own frames */
    uint64_t code_file, code_name, code_first_line, code_lines, code_instructions;
    uint64_t ascii_data, wide_data;
};

/* The version is as in PY_VERSION_HEX, and runtime is _PyRuntime. False if it is not supported. */
bool python_layout_find(uint64_t version, const void *runtime, struct python_layout *out);

/* The line of the instruction at a byte offset. One that has none gets the line before. */
int64_t python_find_line(unsigned minor, uint64_t table, uint64_t size, int64_t first_line,
                         int64_t offset);
