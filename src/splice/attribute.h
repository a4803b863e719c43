/* The records in a cubin's .nv.info and .nv.compat sections: a format byte, an id byte, and 16 bits
 * that are either the value or the size of the data that follows. */
#pragma once

#include "splice/unaligned.h"

enum attribute_id {
    ATTRIBUTE_PARAMETER_BANK = 0x0a,    /* u32 symbol, u16 offset in bank 0, u16 size */
    ATTRIBUTE_FRAME_SIZE = 0x11,        /* u32 symbol, u32 bytes */
    ATTRIBUTE_STACK_SIZE = 0x12,        /* the same, with all callees */
    ATTRIBUTE_PARAMETER = 0x17,         /* u32 0, u16 ordinal, u16 offset, u32 size << 18 | flags */
    ATTRIBUTE_MAX_REGISTERS = 0x1b,     /* in the value */
    ATTRIBUTE_EXIT_OFFSETS = 0x1c,      /* u32 each */
    ATTRIBUTE_REGISTERS = 0x2f,         /* u32 symbol, u32 count */
    ATTRIBUTE_INDIRECT_BRANCHES = 0x34, /* for each: u32 offset, u32 0, u32 count, u32 targets[] */
    ATTRIBUTE_LARGE_PARAMETER = 0x45,   /* u32 0, u16 ordinal, u16 offset, u16 size, u16 flags */
    ATTRIBUTE_DRIVER_CALLS = 0x46,      /* u32 offset each; -G and -rdc have relocations instead */
};

enum { ATTRIBUTE_HEADER_BYTES = 4, ATTRIBUTE_FORMAT_SIZED = 4, ATTRIBUTE_MAX_DATA_BYTES = 0xffff };

struct attribute {
    uint8_t id;
    uint16_t value;
    const uint8_t *data;
    size_t size;       /* of the data */
    size_t start, end; /* in the section */
};

/* Steps to the next record; start with a zeroed one. False at the end of the section, and also
 * before a record that is cut short, in which case attribute->end is not the section's size. */
static inline bool attribute_next(const uint8_t *section, size_t size, struct attribute *attribute)
{
    size_t start = attribute->end;

    if (size - start < ATTRIBUTE_HEADER_BYTES)
        return false;

    const uint8_t *record = section + start;
    uint16_t value = load_u16(record + 2);
    size_t data_size = record[0] == ATTRIBUTE_FORMAT_SIZED ? value : 0;

    if (size - start - ATTRIBUTE_HEADER_BYTES < data_size)
        return false;
    *attribute = (struct attribute){.id = record[1],
                                    .value = value,
                                    .data = record + ATTRIBUTE_HEADER_BYTES,
                                    .size = data_size,
                                    .start = start,
                                    .end = start + ATTRIBUTE_HEADER_BYTES + data_size};
    return true;
}
