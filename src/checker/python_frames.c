/* A thread's frames keep their code alive, and no other thread changes them. But a signal can come
 * while one is half made, and an exiting interpreter frees those of its daemon threads. So every
 * load is a peek, and every object's type is checked. */
#include "checker/python_frames.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent.h"
#include "checker/memo.h"
#include "checker/python_layout.h"
#include "checker/script_lines.h"
#include "hostwatch/peek.h"

enum {
    WORD = 8,
    MAX_CHARACTERS = 1024,     /* the end of a longer name is kept */
    MAX_TABLE_BYTES = 1 << 24, /* of a code object's lines */
    HASHED_TABLE_BYTES = 64,
    FIRST_INTERNAL_OWNER = 3,
    REFERENCE_TAGS = 3,
};

static struct python_layout layout;
static uint64_t code_type, string_type, bytes_type;
static int (*is_initialized)(void);
static void *(*this_thread)(void);

struct text {
    uint64_t data, length, width;
};

static void *find(const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);

    if (!found)
        dlerror();
    return found;
}

/* Py_Version is new in 3.11. 0 without Python. */
static uint64_t find_version(void)
{
    const unsigned long *number = find("Py_Version");
    const char *(*as_text)(void) = find("Py_GetVersion");

    if (number || !as_text)
        return number ? *number : 0;
    return strncmp(as_text(), "3.10.", 5) != 0 ? 0x030000f0 : 0x030a00f0;
}

void python_frames_start(void)
{
    uint64_t version = find_version();

    if (!version)
        return;
    code_type = (uintptr_t)find("PyCode_Type");
    string_type = (uintptr_t)find("PyUnicode_Type");
    bytes_type = (uintptr_t)find("PyBytes_Type");
    is_initialized = find("Py_IsInitialized");
    if (code_type && string_type && bytes_type && is_initialized &&
        python_layout_find(version, find("_PyRuntime"), &layout))
        this_thread = find("PyGILState_GetThisThreadState");
    if (this_thread)
        agent_log("race: stacks have the frames of Python 3.%u", layout.minor);
    else
        agent_log("race: stacks have no frames of this Python: it must be CPython 3.10 to 3.14, "
                  "and not free-threaded");
}

/* Up to a word, that lies within an aligned one. */
static uint64_t part_at(uint64_t address, uint64_t size)
{
    uint64_t word = hostwatch_peek(address - address % WORD) >> address % WORD * 8;

    return size < WORD ? word & ((UINT64_C(1) << size * 8) - 1) : word;
}

static bool has_type(uint64_t object, uint64_t type)
{
    return object && hostwatch_peek(object + PYTHON_TYPE) == type;
}

/* Empty unless it is a plain string. */
static struct text text_of(uint64_t string)
{
    uint64_t state =
        has_type(string, string_type) ? hostwatch_peek(string + PYTHON_STRING_STATE) : 0;
    uint64_t width = state >> PYTHON_KIND_SHIFT & 7;

    if (!(state & PYTHON_COMPACT) || (width != 1 && width != 2 && width != 4))
        return (struct text){0};
    uint64_t data = string + (state & PYTHON_ASCII ? layout.ascii_data : layout.wide_data);
    uint64_t length = hostwatch_peek(string + PYTHON_LENGTH);
    uint64_t skipped = length > MAX_CHARACTERS ? (length - MAX_CHARACTERS + WORD - 1) & -WORD : 0;

    return (struct text){data + skipped * width, length - skipped, width};
}

static uint64_t mix_text(uint64_t key, struct text text)
{
    uint64_t size = text.length * text.width;

    for (uint64_t at = 0; at < size; at += WORD)
        key = memo_mix(key, part_at(text.data + at, size - at));
    return memo_mix(key, text.length);
}

/* As UTF-8 with a NUL, if there is somewhere to put it. Gives the size. Python keeps a path's
 * undecodable bytes as surrogates. */
static size_t encode(struct text text, char *out, size_t room)
{
    size_t size = 0;

    for (uint64_t i = 0; i < text.length; i++) {
        uint32_t point = part_at(text.data + i * text.width, text.width);
        bool is_byte = point < 0x80 || (point >= 0xdc80 && point <= 0xdcff);
        unsigned tail = is_byte ? 0 : 1 + (point >= 0x800) + (point >= 0x10000);

        for (unsigned byte = 0; byte <= tail && size + byte + 1 < room; byte++) {
            uint32_t bits = (point ? point : '?') >> 6 * (tail - byte);

            out[size + byte] = (char)(byte   ? 0x80 | (bits & 63)
                                      : tail ? 0xf80 >> tail | bits
                                             : bits);
        }
        size += tail + 1;
    }
    return size + 1;
}

static uint32_t keep_line(struct text file, struct text name, uint32_t line, uint64_t names_key)
{
    uint64_t key = memo_mix(memo_mix(MEMO_SCRIPT_LINE, names_key), line);
    uint32_t number = memo_get(key);

    if (number)
        return number;
    size_t file_size = encode(file, NULL, 0), name_size = encode(name, NULL, 0);

    number = script_line_new(line, file_size + name_size);
    if (number) {
        encode(file, script_line_get(number)->text, file_size);
        encode(name, script_line_get(number)->text + file_size, name_size);
        memo_put(key, number);
    }
    return number;
}

/* Another code object may come to have this one's address, so the key is what it holds. 0 for the
 * interpreter's own code, which has no lines. */
static uint32_t number_line(uint64_t code, int64_t offset)
{
    struct text file = text_of(hostwatch_peek(code + layout.code_file));
    struct text name = text_of(hostwatch_peek(code + layout.code_name));
    uint64_t table = hostwatch_peek(code + layout.code_lines);
    uint64_t first_line = part_at(code + layout.code_first_line, sizeof(int));

    if (!file.length || !first_line || !has_type(table, bytes_type))
        return 0;
    uint64_t size = min_u64(hostwatch_peek(table + PYTHON_LENGTH), MAX_TABLE_BYTES);
    struct text head = {table + PYTHON_BYTES_DATA, min_u64(size, HASHED_TABLE_BYTES), 1};
    uint64_t names_key = mix_text(mix_text(MEMO_SCRIPT_INSTRUCTION, file), name);
    uint64_t key = memo_mix(mix_text(names_key, head), size << 32 | first_line);

    key = memo_mix(memo_mix(key, size > head.length ? table : 0), offset);
    uint32_t number = memo_get(key);

    if (number)
        return number;
    int64_t line = python_find_line(layout.minor, head.data, size, (int64_t)first_line, offset);

    number = keep_line(file, name, line, names_key);
    if (number)
        memo_put(key, number);
    return number;
}

/* Nobody frees the frames of the main thread under it. */
static bool may_read_frames(void)
{
    return this_thread && is_initialized() && (hostwatch_peek_is_safe() || gettid() == getpid());
}

static uint64_t innermost_frame(void)
{
    uint64_t thread = may_read_frames() ? (uintptr_t)this_thread() : 0;
    uint64_t frame = thread ? hostwatch_peek(thread + layout.thread_frame) : 0;
    bool has_c_frame = layout.minor == 11 || layout.minor == 12;

    return frame && has_c_frame ? hostwatch_peek(frame + layout.c_frame_frame) : frame;
}

static uint32_t number_frame(uint64_t frame)
{
    if (layout.frame_owner && part_at(frame + layout.frame_owner, 1) >= FIRST_INTERNAL_OWNER)
        return 0;
    uint64_t code = hostwatch_peek(frame + layout.frame_code) & ~(uint64_t)REFERENCE_TAGS;
    uint64_t instruction = hostwatch_peek(frame + layout.frame_instruction);

    if (!has_type(code, code_type))
        return 0;
    return number_line(code, layout.code_instructions
                                 ? (int64_t)(instruction - code - layout.code_instructions)
                                 : 2 * (int64_t)(int32_t)instruction);
}

unsigned python_frames_take(uint32_t *out, unsigned room)
{
    uint64_t frame = innermost_frame();
    unsigned count = 0;

    for (unsigned left = 3 * room; frame && left && count < room; left--) {
        uint32_t number = number_frame(frame);

        if (number)
            out[count++] = number;
        frame = hostwatch_peek(frame + layout.frame_previous);
    }
    return count;
}
