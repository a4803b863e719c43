#include "hostwatch/xsave.h"

#include <string.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum part { XMM = 1, YMM_TOPS, MASKS = 5, ZMM_TOPS, UPPER_ZMM, RIGHTS = 9, PARTS };

/* The kernel describes the frame in bytes that the processor leaves alone. */
enum { MAGIC_AT = 464, PARTS_AT = 472, SIZE_AT = 480, IN_USE_AT = 512, MAGIC = 0x46505853 };

static struct {
    uint32_t offset, size;
} layout[PARTS] = {[XMM] = {160, 256}};

void xsave_start(void)
{
#if defined(__x86_64__)
    unsigned unused;

    for (unsigned part = YMM_TOPS; part < PARTS; part++)
        __get_cpuid_count(0xd, part, &layout[part].size, &layout[part].offset, &unused, &unused);
#endif
}

static uint64_t word_at(const uint8_t *state, size_t offset)
{
    uint64_t word;

    memcpy(&word, state + offset, sizeof word);
    return word;
}

static bool has_part(const uint8_t *state, enum part part)
{
    return state && (uint32_t)word_at(state, MAGIC_AT) == MAGIC && layout[part].size &&
           word_at(state, PARTS_AT) >> part & 1 &&
           layout[part].offset + layout[part].size <= (uint32_t)word_at(state, SIZE_AT);
}

/* A part that is not in use is all zero, whatever its bytes say. */
static bool read_part(const uint8_t *state, enum part part, unsigned index, void *out, size_t size)
{
    memset(out, 0, size);
    if (!has_part(state, part))
        return false;
    if (word_at(state, IN_USE_AT) >> part & 1)
        memcpy(out, state + layout[part].offset + index * size, size);
    return true;
}

bool xsave_read_vector(const void *state, unsigned number, uint8_t out[XSAVE_VECTOR_BYTES])
{
    if (number >= 16)
        return read_part(state, UPPER_ZMM, number - 16, out, 64);
    read_part(state, ZMM_TOPS, number, out + 32, 32);
    return read_part(state, XMM, number, out, 16) &&
           read_part(state, YMM_TOPS, number, out + 16, 16);
}

bool xsave_read_mask(const void *state, unsigned number, uint64_t *out)
{
    return read_part(state, MASKS, number, out, sizeof *out);
}

bool xsave_change_rights(void *state, uint32_t bits, uint32_t values)
{
    uint8_t *bytes = state;
    uint32_t rights;

    if (!read_part(state, RIGHTS, 0, &rights, sizeof rights))
        return false;
    rights = (rights & ~bits) | values;
    memcpy(bytes + layout[RIGHTS].offset, &rights, sizeof rights);
    bytes[IN_USE_AT + RIGHTS / 8] |= 1 << RIGHTS % 8;
    return true;
}
