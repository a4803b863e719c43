/* What the process that runs libbpf hands back. It is a list of parts, each an 8-byte size, the
 * bytes, and 1 to 8 zeroes up to a multiple of 8:
 *
 *   struct message_head, the BTF,
 *   for each map: struct message_map, the name, the pin path, the initial values (empty for
 * zeroes), for each program: the name, the section, the slots, struct message_line[].
 *
 * After a failure there is the head alone. The reader trusts none of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

struct message_head {
    int32_t status;
    uint32_t map_count, program_count;
    struct error error;
};

struct message_map {
    uint32_t index; /* what the slots call it */
    uint32_t type, key_size, value_size, max_entries;
    uint32_t key_type_id, value_type_id;
    uint32_t read_only, frozen, holds_globals;
};

struct message_line {
    uint32_t pc, line, column;
    uint32_t file, text; /* offsets of strings in the BTF */
};

/* Failures show in ferror. */
void message_put(FILE *stream, const void *data, size_t size);

struct message_reader {
    uint8_t *next; /* aligned to 8 */
    size_t left;
};

/* The next part, which a NUL follows, or NULL if there is none. */
void *message_take(struct message_reader *reader, size_t *size);

/* The same for a part that must have this size, and for one that is text. */
void *message_take_exactly(struct message_reader *reader, size_t size);
char *message_take_text(struct message_reader *reader);
