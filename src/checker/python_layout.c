#include "checker/python_layout.h"

#include <string.h>

#include "base/util.h"
#include "hostwatch/peek.h"

enum { FIRST_MINOR = 10, FIRST_DESCRIBED = 13, LAST_MINOR = 14, RELEASE_CANDIDATE = 0xc0 };

static const struct python_layout fixed[] = {
    {10, .thread_frame = 24, .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
     .code_file = 104, .code_name = 112, .code_first_line = 40, .code_lines = 120, .ascii_data = 48,
     .wide_data = 72},
    {11, .thread_frame = 56, .c_frame_frame = 8, .frame_previous = 48, .frame_code = 32,
     .frame_instruction = 56, .code_file = 112, .code_name = 128, .code_first_line = 72,
     .code_lines = 136, .code_instructions = 184, .ascii_data = 48, .wide_data = 72},
    {12, .thread_frame = 56, .c_frame_frame = 0, .frame_previous = 8, .frame_code = 0,
     .frame_instruction = 56, .frame_owner = 70, .code_file = 112, .code_name = 128,
     .code_first_line = 68, .code_lines = 136, .code_instructions = 192, .ascii_data = 40,
     .wide_data = 56},
};

/* The runtime begins with _Py_DebugOffsets, a row of words. These say at which each part starts. */
static const struct parts {
    unsigned thread, frame, code, object, string;
} described[] = {{19, 28, 34, 44, 67}, {22, 31, 39, 50, 77}};

static bool read_description(unsigned minor, const uint64_t *words, struct python_layout *out)
{
    const struct parts *parts = &described[minor - FIRST_DESCRIBED];
    const uint64_t *frame = words + parts->frame, *code = words + parts->code;
    const uint64_t *string = words + parts->string;

    if (memcmp(words, "xdebugpy", sizeof *words) != 0 || words[2] /* free_threaded */ ||
        words[parts->object + 1] != PYTHON_TYPE || string[1] != PYTHON_STRING_STATE ||
        string[2] != PYTHON_LENGTH)
        return false;
    *out = (struct python_layout){minor,
                                  .thread_frame = words[parts->thread + 4],
                                  .frame_previous = frame[1],
                                  .frame_code = frame[2],
                                  .frame_instruction = frame[3],
                                  .frame_owner = frame[5],
                                  .code_file = code[1],
                                  .code_name = code[3],
                                  .code_lines = code[4],
                                  .code_first_line = code[5],
                                  .code_instructions = code[9],
                                  .ascii_data = string[3],
                                  .wide_data = string[3] + 16};
    return true;
}

bool python_layout_find(uint64_t version, const void *runtime, struct python_layout *out)
{
    unsigned minor = version >> 16 & 0xff;

    if (version >> 24 != 3 || minor < FIRST_MINOR || minor > LAST_MINOR ||
        (version & 0xff) < RELEASE_CANDIDATE)
        return false;
    if (minor >= FIRST_DESCRIBED)
        return runtime && read_description(minor, runtime, out);
    *out = fixed[minor - FIRST_MINOR];
    return true;
}

static uint8_t byte_at(uint64_t address)
{
    return hostwatch_peek(address - address % 8) >> address % 8 * 8;
}

/* Pairs of a length and a change of line. */
static int64_t find_in_pairs(uint64_t at, uint64_t end, int64_t line, int64_t offset)
{
    for (; at + 1 < end && offset >= 0; at += 2) {
        int change = (byte_at(at + 1) ^ 0x80) - 0x80;

        offset -= byte_at(at);
        line += change == INT8_MIN ? 0 : change;
    }
    return line;
}

/* Six bits a byte, the lowest first, and the sign in the very lowest. */
static int64_t signed_number_at(uint64_t at)
{
    uint32_t number = 0;

    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6) {
        byte = byte_at(at++);
        number |= (byte & 63) << shift;
    }
    return number & 1 ? -(int64_t)(number >> 1) : number >> 1;
}

/* Only an entry's first byte has its top bit set. It holds a form and a length. */
static int64_t find_in_locations(uint64_t at, uint64_t end, int64_t line, int64_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14 };

    for (; at < end && offset >= 0; at++) {
        unsigned head = byte_at(at), form = head >> 3 & 15;

        if (!(head & 0x80))
            continue;
        if (form == NO_COLUMNS || form == LONG)
            line += signed_number_at(at + 1);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        offset -= 2 * (int64_t)((head & 7) + 1);
    }
    return line;
}

int64_t python_find_line(unsigned minor, uint64_t table, uint64_t size, int64_t first_line,
                         int64_t offset)
{
    return (minor == FIRST_MINOR ? find_in_pairs : find_in_locations)(table, table + size,
                                                                      first_line, offset);
}
