/* bpf_printk's formats, and the records that carry them to the host.
 *
 * A conversion is %[-+ #0][width][.precision][hh|h|l|ll|z|j|t] and one of d i u o x X c s p, or %%.
 *
 * A record is the format with its NUL, padded to 8 bytes, then 8 bytes for each argument. For %s
 * those give the size of the room that follows, also padded; the text ends there or at a NUL.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    FORMAT_MAX_BYTES = 512, /* with its NUL */
    FORMAT_MAX_ARGS = 12,
    FORMAT_STRING_BYTES = 256, /* of a %s; the rest is cut off */
    FORMAT_MAX_WIDTH = 256,    /* and precision */
    FORMAT_RECORD_BYTES = FORMAT_MAX_BYTES + FORMAT_MAX_ARGS * (8 + FORMAT_STRING_BYTES),
    FORMAT_TEXT_BYTES = 4096, /* holds any result, with its NUL */
};

struct format_facts {
    uint32_t argument_count;
    uint32_t strings; /* a bit for each argument that is a %s */
};

/* The format must end within size bytes. The error names the conversion or the limit at fault. */
int format_check(const char *format, size_t size, struct format_facts *out, struct error *error);

/* Copies the string that a probe's pointer leads to, up to size bytes or a NUL, into zeroed room.
 */
typedef void format_string_reader(void *context, uint64_t pointer, char *room, size_t size);

/* For probes that run on the CPU: fills FORMAT_RECORD_BYTES at most, and returns the size or
 * -EINVAL. Missing arguments are an error. bpf_puts has the format "%s". */
int format_pack(uint8_t *record, const char *format, size_t format_size, const uint64_t *arguments,
                size_t argument_count, format_string_reader *read, void *context);

/* Fills FORMAT_TEXT_BYTES at most, with a NUL, and returns the length, or -EILSEQ for a damaged
 * record. Nothing is escaped and no newline is added. */
int format_render(const uint8_t *record, size_t size, char *text);
